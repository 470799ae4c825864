from hypothesis import given
from ortools.sat.python import cp_model

from bayesat.encoders.budget import Budget
from bayesat.encoders.proto_text import program_lines
from bayesat.encoders.structure_program import encode
from bayesat.solvers.structure.enumerator import ranked_graphs
from tests.structures import graph_classes, local_scores


@given(
    local_scores(max_variables=5, max_families=3),
    graph_classes(),
)
def test_solutions_are_exactly_the_graphs_of_the_class(scores, shape):
    model, solver = cp_model.CpModel(), cp_model.CpSolver()
    solver.parameters.num_workers = 1
    solver.parameters.catch_sigint_signal = False
    assert model.proto.parse_text_format("".join(program_lines(encode(scores, shape, Budget()))))
    families = [model.get_bool_var_from_proto_index(f) for f in range(len(scores.scores))]
    found = []
    while (status := solver.solve(model)) == cp_model.OPTIMAL:
        found.append([f for f, chosen in enumerate(families) if solver.value(chosen)])
        model.add_bool_or([~families[f] for f in found[-1]])
    assert status == cp_model.INFEASIBLE
    assert sorted(found) == sorted(c.tolist() for c in ranked_graphs(scores, shape, Budget()))
