"""`models`, and a card's scores."""

import json
from pathlib import Path

from rich import box
from rich.table import Table

from cogradar import ModelError, ModelStore
from cogradar.selection.cards import Card
from cogradar_cli.terminal import out


def show_models(folders: list[Path], as_json: bool) -> None:
    store = ModelStore(folders)
    store.warm()
    cards = [card for name, card in store.cards.items() if name not in store.faults]
    if as_json:
        print(json.dumps([card.model_dump(mode="json") for card in cards]))
    else:
        for card in cards:
            show_card(card)
    if store.faults:
        raise ModelError("; ".join(store.faults.values()))


def show_card(card: Card) -> None:
    look = f" towards {card.look}" if card.look else ""
    out.print(card.name, style="bold")
    out.print(
        f"{card.task}{look}; {card.array.kind.upper()}, {card.subarray_size} of "
        f"{len(card.array.positions())} elements; {len(card.classes)} classes"
    )
    table = Table("SNR", "Optimal", "As good as its label", "Mean loss", box=box.SIMPLE_HEAD)
    for score in card.scores:
        whole_range = "{:g} to {:g}".format(*card.scenes.snr_db)
        table.add_row(
            f"{whole_range if score.snr_db is None else format(score.snr_db, 'g')} dB",
            f"{score.optimal_share:.1%}",
            f"{score.class_share:.1%}",
            f"{score.mean_loss_db:.4f} dB",
        )
    out.print(table)
