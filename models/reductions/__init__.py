"""Problems recast as queries to a model or to local scores, each with its way back."""
