"""`models`, and a card's scores."""

import json
from pathlib import Path

from rich import box
from rich.table import Table

from cogradar import ModelError, ModelStore
from cogradar.selection.cards import AnyArrayCard, Card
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
    out.print(card.name, style="bold")
    if isinstance(card, AnyArrayCard):
        out.print("doa and beamform; any array of {} to {} elements, any K".format(*card.elements))
        whole_range = ""
    else:
        look = f" towards {card.look}" if card.look else ""
        out.print(
            f"{card.task}{look}; {card.array.kind.upper()}, {card.subarray_size} of "
            f"{len(card.array.positions())} elements; {len(card.classes)} classes"
        )
        whole_range = "{:g} to {:g} dB".format(*card.scenes.snr_db)
    table = Table("Test scenes", "Optimal", "Mean loss", box=box.SIMPLE_HEAD)
    for score in card.scores:
        scenes = score.case or (whole_range if score.snr_db is None else f"{score.snr_db:g} dB")
        table.add_row(scenes, f"{score.optimal_share:.1%}", f"{score.mean_loss_db:.4f} dB")
    out.print(table)
