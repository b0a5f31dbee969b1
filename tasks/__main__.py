"""python -m tasks worker|beat|flower

The same as `celery -A tasks`, except that Celery looks for `tasks` in the working directory first.
"""

import sys

from tasks import app

if __name__ == "__main__":
    app.start(sys.argv[1:])
