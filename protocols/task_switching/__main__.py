from protocols.command import main
from protocols.task_switching.settings import Settings

if __name__ == "__main__":
    main(Settings)
