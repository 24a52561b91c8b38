from protocols.command import main
from protocols.learned_gates.settings import Settings

if __name__ == "__main__":
    main(Settings)
