"""Learning from rows of features: the code behind the estimators, `protocols.train` and `protocols.predict`."""
