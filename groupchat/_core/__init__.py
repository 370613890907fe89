"""Events, the record, usage, errors and the model protocol. It imports no other layer."""
