from clipline.cli.terminal import print_table


def backbones() -> None:
    """List the networks that can give each modality's features.

    Any timm model works too, as timm/NAME.
    """
    from clipline.features.registry import DEFAULTS, list_backbones

    rows = [
        (
            b.modality,
            b.name,
            b.channels,
            b.licence,
            "default" if DEFAULTS[b.modality] == b.name else f"needs {b.weights_file}" if b.weights_file else "",
        )
        for b in list_backbones()
    ]
    print_table(["", "Backbone", "Channels", "Licence", ""], rows, align="llrll")
