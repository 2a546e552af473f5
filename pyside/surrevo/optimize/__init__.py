"""`minimize` for a cheap function, and the ask-and-tell `Optimizer` for an expensive one."""
