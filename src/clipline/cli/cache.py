from typing import Annotated

import typer

from clipline.cache.folder import network_files
from clipline.cli import options
from clipline.cli.terminal import print_json, printable

app = typer.Typer(description="Look at or empty the store of features. CLIPLINE_CACHE moves it.", no_args_is_help=True)


@app.command()
def info(json: options.Json = False) -> None:
    """Show where the store is, and how full."""
    from clipline.cache.store import Store
    from clipline.runtime.exported import networks_folder

    store = Store()
    sizes = [size for _, size in store.entries()]
    networks = sum(file.stat().st_size for file in network_files(networks_folder()) if file.suffix == ".onnx")
    if json:
        counts = {
            "entries": len(sizes),
            "bytes": sum(sizes),
            "limit_bytes": store.limit_bytes,
            "network_bytes": networks,
        }
        print_json({"folder": store.folder.parent} | counts)
    else:
        print(f"Folder    {printable(store.folder.parent)}")
        print(
            f"Features  {len(sizes):,} entries, {sum(sizes) / 1e6:,.1f} MB of at most {store.limit_bytes / 1e6:,.0f} MB"
        )
        print(f"Networks  {networks / 1e6:,.1f} MB")


@app.command()
def clear(
    networks: Annotated[bool, typer.Option("--networks", description="Also remove the prepared networks.")] = False,
) -> None:
    """Remove the stored features. They are computed again when needed."""
    from clipline.cache.store import Store
    from clipline.runtime.exported import clear_networks

    store = Store()
    sizes = [size for _, size in store.entries()]
    store.shrink_to(0)
    removed = f"{len(sizes):,} entries, {sum(sizes) / 1e6:,.1f} MB"
    if networks:
        clear_networks()
        removed += ", and the prepared networks"
    print(f"Removed {removed}")
