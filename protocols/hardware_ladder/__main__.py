from protocols.command import main
from protocols.hardware_ladder.settings import Settings

if __name__ == "__main__":
    main(Settings)
