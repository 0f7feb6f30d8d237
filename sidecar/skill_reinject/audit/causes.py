"""Why a skill was missing from a request, as far as our own entries tell."""

from ..core.tracking.ledger import Ledger
from ..core.tracking.lifecycle import Tracked
from .findings import Cause


def cause_of_loss(skill: Tracked, ledger: Ledger) -> Cause:
    if ledger.paused:
        return "off"
    if skill.location in ledger.undelivered:
        return "not delivered"
    omissions = [omission for restore, _ in ledger.restores for omission in restore.omitted]
    reasons = [omission.reason for omission in omissions if omission.location == skill.location]
    if reasons[-1:] == ["budget"]:
        return "no room"
    if reasons[-1:] in (["unreadable"], ["not-a-skill"], ["unregistered"]):
        return "file"
    if skill.held:
        return "/compact"
    if not ledger.report:
        return "not running"
    snapshot = ledger.report.snapshot
    if skill.name in snapshot.tracked:
        if skill.name not in snapshot.restored + snapshot.left_out + snapshot.kept:
            return "excluded"
        if snapshot.delivery_branch != "skip":
            return "not delivered"
    return "off"
