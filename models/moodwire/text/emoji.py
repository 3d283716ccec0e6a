"""What the common emoji express. These groups are model-labelled.

VADER knows an emoji only by its name, which misses many: 😡 is "pouting face".
"""

from typing import NamedTuple


class EmojiGroup(NamedTuple):
    valence: float
    emotion: str
    emoji: str


GROUPS = (
    EmojiGroup(3.0, "joy", "😍🥰😘😻🤩🥳❤♥♡🧡💛💚💙💜🤍🤎🩷🩵💕💖💗💓💞💘💝❣🫶🎉🎊"),
    EmojiGroup(2.2, "joy", "😀😃😄😁😊☺😇😎🤗😋😚😙😗😺😸👍👏🙌👌💪💯🏆🥇🌟⭐✨🥂🍾🎈🌹💐🌈🤘🤙"),
    EmojiGroup(1.5, "joy", "🙂😉😂🤣😆😹😌😛😜😝🤪🤭🙏🤝✌🔥🚀😅"),
    EmojiGroup(-3.0, "anger", "😡😠🤬👿😾🖕💢😤"),
    EmojiGroup(-1.8, "anger", "👎🙄😒😑🤦🤡🗑"),
    EmojiGroup(-2.6, "disgust", "🤮🤢💩"),
    EmojiGroup(-2.3, "sadness", "😢😭😞😔☹🙁😿💔😥😓😩😫😖😣😕😪🥀🤕🤒"),
    EmojiGroup(-2.0, "fear", "😨😰😱😟😧😦😬"),
    EmojiGroup(0.0, "surprise", "😮😯😲😳🤯🙀🤔"),
)
