"""Seeds derived from a task's identity, independent of scheduling and of the worker."""

import hashlib
import json


def derive_seed(*identity: str | int | float) -> int:
    return int.from_bytes(hashlib.sha256(json.dumps(identity).encode()).digest()[:8])
