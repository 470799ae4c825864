"""A structure program in CP-SAT's text format, less its objective."""

from collections.abc import Iterator

from bayesat.encoders.structure_program import Row, StructureProgram


def cpsat_lines(program: StructureProgram) -> Iterator[str]:
    for largest in program.largest:
        yield f"variables{{domain:[0,{largest}]}}\n"
    for row in program.rows:
        when = "" if row.when is None else f"enforcement_literal:{row.when} "
        yield f"constraints{{{when}{_constraint(row, program.largest)}}}\n"


def _constraint(row: Row, largest: list[int]) -> str:
    """Rows that only count literals get the forms that CP-SAT propagates fastest."""
    terms = list(zip(row.variables, row.coefficients, strict=True))
    if all(abs(factor) == 1 == largest[variable] for variable, factor in terms):
        literals = [variable if factor > 0 else ~variable for variable, factor in terms]
        most = row.most + row.coefficients.count(-1)
        if most == 1:
            return f"{'exactly_one' if row.is_equation else 'at_most_one'}{{literals:{literals}}}"
        if most == len(literals) - 1 and not row.is_equation:
            return f"bool_or{{literals:{[~literal for literal in literals]}}}"
    domain = [row.most if row.is_equation else -(2**61), row.most]
    return f"linear{{vars:{row.variables} coeffs:{row.coefficients} domain:{domain}}}"
