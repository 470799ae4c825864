"""A script: toulbar2 on a WCSP file. It prints the states of each better solution on a line."""

import sys

if __name__ == "__main__":
    import pytoulbar2

    network = pytoulbar2.CFN(vac=0)
    try:
        network.Read(sys.argv[1])
        found = network.Solve(showSolutions=1)
    except network.Contradiction:
        found = None
    if found:
        print("", *found[0])
    print("s OPTIMUM FOUND" if found else "s UNSATISFIABLE")
