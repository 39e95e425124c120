from turnkeel.actors.text.lazy import lazy

__all__ = ["lazy"]
