from protocols.command import main
from protocols.deep_networks.settings import Settings

if __name__ == "__main__":
    main(Settings)
