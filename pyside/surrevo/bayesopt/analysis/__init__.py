"""Conclusions from the trials and surrogates: incumbent, stopping and operating window."""
