"""The problem and its trials, as frozen values that validate themselves."""
