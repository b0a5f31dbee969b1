"""The part that watches Symphonies and their Compositions."""

from trimtab import Controller
from trimtab.controllers.eno.controller import compositions
from trimtab.controllers.eno.models import Composition, Symphony

symphonies = Controller("eno-symphonies", Symphony, parent=compositions, owns=[Composition])
