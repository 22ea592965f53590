"""The layout of the self-contained HTML pages that show figures."""

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from radcarve.scoring import wording
from radcarve.scoring.statistics import FEWEST


def render(package: str, template: str, **context: object) -> str:
    """Fill in one of a package's templates, which may extend `base.html` and include `page.css`."""
    loader = ChoiceLoader([PackageLoader(package, ""), PackageLoader(__package__, "")])
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.globals.update(wording=wording, fewest=FEWEST)
    return environment.get_template(template).render(**context)
