import sys

from pyre_rl.cli import main

if __name__ == "__main__":
    # `-m` puts the working folder first, where a user's rollout.py would hide ours from a dataset's workers.
    sys.path.append(sys.path.pop(0))
    main()
