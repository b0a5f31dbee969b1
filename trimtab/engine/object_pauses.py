from trimtab.engine.pauses import MARK, PauseList, is_marked

__all__ = ["MARK", "PauseList", "is_marked"]
