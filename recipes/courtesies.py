"""Customers' posts with a greeting or a thank-you added, which changes nothing of what they think.

In the public sets nearly every "thank you" is gratitude, so a model would take a polite complaint for praise.
"""

import random
from collections.abc import Iterable, Iterator

from recipes.sets import Label

_CLOSINGS = {
    "en": "Thank you|Thanks|thank you|thanks|Thanks a lot|Many thanks|Thanks in advance|Thank you so much|"
    "thx|Thanks for your help|Cheers|Kind regards|Best wishes|Please help, thanks|"
    "Appreciate it|Have a nice day",
    "ar": "شكرا|شكرا لكم",
    "de": "Danke|Vielen Dank|Danke im Voraus|Mit freundlichen Grüßen",
    "es": "Gracias|Muchas gracias|Un saludo|Gracias de antemano",
    "fr": "Merci|Merci beaucoup|Merci d'avance|Cordialement",
    "hi": "धन्यवाद|Thanks",
    "it": "Grazie|Grazie mille|Cordiali saluti",
    "ja": "ありがとうございます|よろしくお願いします",
    "nl": "Bedankt|Alvast bedankt|Met vriendelijke groet",
    "pl": "Dziękuję|Pozdrawiam",
    "pt": "Obrigado|Obrigada|Desde já agradeço",
    "ru": "Спасибо|Заранее спасибо",
    "sv": "Tack|Tack på förhand",
    "tr": "Teşekkürler|Teşekkür ederim",
    "zh": "谢谢|谢谢你们",
}
_OPENINGS = "Hi|Hello|Good morning|Hi there|Dear team|Thanks for the reply, but|Thank you, but|Thanks but"
_SHARE_OF_OPENINGS = 0.2


def with_courtesies(labels: Iterable[Label], rng: random.Random) -> Iterator[Label]:
    """A copy of each label. Its language is English unless it names another."""
    for label in labels:
        text, language = label["text"].rstrip(), label.get("language", "en")
        if language not in _CLOSINGS:
            continue
        if language == "en" and label["sentiment"] == "negative" and rng.random() < _SHARE_OF_OPENINGS:
            opening = rng.choice(_OPENINGS.split("|"))
            text = f"{opening}{'' if opening.endswith('but') else ','} {text}"
        else:
            stop = rng.choice([".", ".", ",", ""]) if text[-1].isalnum() else ""
            text = (
                f"{text}{stop} {rng.choice(_CLOSINGS[language].split('|'))}{rng.choice(['.', '', '', '!'])}"
            )
        yield label | {"text": text}
