"""Main effects and interactions, by Bayesian model averaging over a functional ANOVA basis."""
