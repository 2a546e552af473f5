"""Space-filling and optimal designs, which can extend existing trials."""
