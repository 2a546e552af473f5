"""BLAS is limited to one thread only during a call."""


def test_overlapping_calls_from_pool_threads_restore_the_blas_thread_count(run_python):
    source = """
        from concurrent.futures import ThreadPoolExecutor
        import scipy.linalg
        from threadpoolctl import threadpool_info
        from surrevo.threads import limit_blas_threads

        def print_thread_counts():
            print(*{library["num_threads"] for library in threadpool_info()})

        calls = [(ThreadPoolExecutor(1), limit_blas_threads()) for _ in range(2)]
        print_thread_counts()
        for pool, call in calls:
            pool.submit(call.__enter__).result()
        for pool, call in calls:
            print_thread_counts()
            pool.submit(call.__exit__, None, None, None).result()
        print_thread_counts()
    """
    before, *during, after = run_python(source, OPENBLAS_NUM_THREADS="2").split()
    assert (during, after) == (["1", "1"], before)
