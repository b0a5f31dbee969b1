"""Admission: a Symphony's author needs the rights for each of its variations."""

from trimtab import Key, Review
from trimtab.controllers.eno import authorization, permissions
from trimtab.controllers.eno.lookup import look_up
from trimtab.controllers.eno.models import Symphony, Synthesizer
from trimtab.controllers.eno.symphonies.controller import symphonies
from trimtab.controllers.eno.variations import specs_of


@symphonies.authorize(
    "symphonies.eno.azure.io",
    fields=lambda each: [authorization.checked_in(spec, each.namespace) for spec in specs_of(each)],
    begun=authorization.is_caught_up,
    describe=lambda each: "; ".join(
        authorization.summary_of(s, each.namespace) for s in specs_of(each)
    ),
    enabled=authorization.is_checked,
    manual=True,
    permissions=permissions.TO_ADMIT,
)
def check_variations(symphony: Symphony, review: Review[Symphony]) -> None:
    for spec in specs_of(symphony):
        if synthesizer := look_up(review, Synthesizer, Key("", spec.synthesizer.name)):
            authorization.check(spec, synthesizer, review.author, review)
