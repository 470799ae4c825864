"""The front door of learning: structures from data or local scores, and tables from data."""

SCORES = ("bic", "aic", "bdeu", "k2", "loglik")
GRAPH_CLASSES = ("dag", "branching", "polytree", "k-branching", "k-node-branching")
SEARCHES = ("auto", "cpsat", "subsets", "treewidth", "matroid", "enumerate")
MOVES = ("add", "delete", "reverse")
