"""`thatsmine demo`: two whole audits, with nothing to set up."""

import click

from thatsmine.errors import ThatsmineError


@click.command(short_help="Watch two audits, with nothing to set up.")
def demo() -> None:
    """Audit two local hosts with secret settings: a quantized copy, and another model.

    The first run downloads 1.3 GB from Hugging Face and searches for probes.
    """
    import asyncio

    from thatsmine.cli.display import plain_console, print_result, progress_display
    from thatsmine.demo import hosts
    from thatsmine.model import Model, cached_copy
    from thatsmine.model.checkpoints import fetch_gguf
    from thatsmine.report.digest import interval_text

    console = plain_console()
    console.print(f"You own {hosts.OWNER}. Two hosts may be serving it.")
    with plain_console(stderr=True).status("Fetching and converting the models"):
        owner, sibling = fetch_gguf(hosts.OWNER), fetch_gguf(hosts.SIBLING)
        with Model(owner) as model:
            copy = cached_copy(model, hosts.QUANTIZATION)
    cast = (
        ("Host A", copy, f"a {hosts.QUANTIZATION} copy of your model", "match"),
        ("Host B", sibling, f"{hosts.SIBLING}, another model", "different"),
    )
    for name, served, truth, right_verdict in cast:
        console.rule(name)
        with progress_display() as watcher:
            host = asyncio.run(hosts.audit_secret_host(owner, served, watcher=watcher))
        print_result(host.result)
        console.print(f"\nThe secret: {name} served {truth}.", style="bold")
        console.print(f"Its settings: {host.settings.describe()} ({host.banned!r}).")
        if temperature := host.result.temperature:
            estimate = interval_text(temperature)
            console.print(f"Temperature: really {host.settings.temperature}, estimated {estimate}.")
        if host.result.verdict not in (right_verdict, "inconclusive"):
            raise ThatsmineError(f"The verdict on {name} is wrong; please report this output.")
