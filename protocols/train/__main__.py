from protocols.command import main
from protocols.train.settings import Settings

if __name__ == "__main__":
    main(Settings)
