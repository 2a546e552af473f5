"""The only code that imports JPype: start-up, SMILE, Jenetics and the reference driver."""
