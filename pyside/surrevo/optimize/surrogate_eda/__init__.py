"""`minimize(method="surrogate")`: the EDA, with a Gaussian process that saves evaluations."""
