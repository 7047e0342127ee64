"""kNN-LM: a key for each token of a Datastore, and what mixing their neighbours into a model's output gains."""
