"""Pictures: `skeleton` finds the links, `dot` writes them down, and `picture` renders that."""
