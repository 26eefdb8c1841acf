"""The burning field, explained."""

from pyre_rl.viewer.worlds.building import FieldGuide


class OpenFireGuide(FieldGuide):
    aim = (
        "Reach an exit, a clearing that cannot burn, within {limit}. The fire runs downwind and throws embers ahead. "
        "Flames and smoke cost health, and at 0 you lose."
    )


GUIDE = OpenFireGuide
