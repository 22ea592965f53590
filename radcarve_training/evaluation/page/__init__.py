"""Self-contained HTML pages, in the layout that the evaluation and the audit share."""

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from radcarve_training.evaluation import wording


def render(package: str, template: str, **context: object) -> str:
    """Fill in one of a package's templates, which extends `base.html`."""
    loader = ChoiceLoader([PackageLoader(package, ""), PackageLoader(__name__, "")])
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.globals["wording"] = wording
    return environment.get_template(template).render(**context)
