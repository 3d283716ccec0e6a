"""Generated answers whose topics are known, since the public sets mark only electronics and restaurants.

The frames and the words are model-written. A thing is a topic whether or not anything is thought of it.
"""

import random
import re
from collections.abc import Iterator

from recipes.qa_pairs import NO, SLOTS, THINGS, UNSURE, VERDICTS, YES, split_list
from recipes.sets import Label

_THINGS = THINGS + split_list(
    "breakfast|buffet|coffee|eggs|pastries|gym|pool|spa|bed|pillows|"
    "bathroom|shower|towels|view|balcony|lobby|"
    "lift|parking|location|staff|reception|room service|air conditioning|wifi|beach|check-in|minibar|carpet|"
    "leather|stitching|lining|hood|sleeves|pockets|collar|buttons|laces|heel|colour|color|size|fit|padding|"
    "jacket|shoes|boots|dress|bag|wallet|waistband|delivery|shipping|packaging|box|courier|price|refund|"
    "warranty|customer service|seller|instructions|assembly|screws|legs|"
    "drawers|shelf|cushions|mattress|finish|"
    "paint|wood|hinge|door|wheels|brakes|seat|engine|tyres|suspension|filters|cables|batteries|battery life|"
    "display|speakers|microphone|trackpad|fan|power supply|sound quality|build quality|software|interface|"
    "update|documentation|installer|compiler|library|plot|ending|"
    "characters|acting|soundtrack|graphics|controls|"
    "teacher|lessons|doctor|nurses|appointment|fees|subscription|flavour|"
    "texture|smell|scent|ingredients|sauce|"
    "bottle|nozzle|brush|jug|tray|basket|timer|design|setup|legroom|crew|luggage|tickets|hotel|phone|kettle"
)
_WORDS = split_list(
    "great|awful|lovely|tiny|dirty|cold|excellent|flimsy|soft|stiff|slow|"
    "noisy|superb|fine|useless|rude|fresh|"
    "cheap|sturdy|comfortable|disappointing|broken|clean|too small|"
    "really good|a bit thin|top notch|delicious|"
    "black|included|optional|removable|closed|free|outdated|spotless|overpriced|heavy|bright|beautiful"
)
_FRAMES = split_list(
    "The {thing} is {word}.|The {thing} was {word}.|The {thing} is {word} too.|{word} {thing} too.|"
    "{word} {thing}.|{thing} was {word} though.|{word} {thing}, {word} {thing}.|I love the {thing}.|"
    "The {thing} was {word} but the {thing} was {word}.|The {thing} is {word} and the {thing} is {word}.|"
    "{word} {thing} and {word} {thing}.|It ships with two {thing}.|It comes with a {thing} and a {thing}.|"
    "We never used the {thing}.|My {thing} cracked after {number} weeks.|"
    "The {thing} stopped working last week.|"
    "I had to replace the {thing} twice.|It has a {word} {thing} as well.|The {thing} feels {word} to me.|"
    "Their {thing} could be better.|Not impressed by the {thing} at all.|"
    "The {thing} lasts about {number} days.|"
    "The {thing} and the {thing} are both {word}.|You will find the {thing} next to the {thing}.|"
    "{thing} starts at {number}.|The {thing} looks {word} and works well.|Shame about the {thing}.|"
    "Open the {thing} and press it twice.|Run it from the {thing}.|Use a {thing} instead.|Check the {thing}.|"
    "Try turning it off first.|Install it again.|Call them and ask.|Wash it by hand, then dry the {thing}.|"
    "It is {word}.|It was {word} and {word}.|"
    "Very {word}, I would buy it again.|It feels {word} when you use it.|"
    "I have had it for {number} months and it still works.|My wife says that it runs {word}.|"
    "It arrived on Monday and broke on Tuesday.|I recommend it to everyone.|They were {word} every day."
)
# For each language: its things, what is said of them, and its frames. Genders need not agree.
_OTHERS = [
    (
        "Akku|Bildschirm|Frühstück|Zimmer|Lieferung|Preis|Stoff|Personal|"
        "Reißverschluss|Kamera|Verpackung|Bett",
        "gut|schlecht|super|zu klein|schmutzig|langsam|hervorragend|schwarz|kaputt|bequem",
        "Der {thing} ist {word}.|"
        "Das {thing} war leider {word}, aber die {thing} ist {word}.|Ich mag den {thing}.|"
        "Es wird mit einem {thing} geliefert.|Ja, es ist wirklich {word}.|Nein, ich habe es seit einem Jahr.",
    ),
    (
        "batería|pantalla|desayuno|habitación|envío|precio|tela|personal|cremallera|sonido|cama|piscina",
        "buena|malo|excelente|muy pequeña|sucio|lento|horrible|negro|cómoda",
        "La {thing} es {word}.|El {thing} estaba {word}, pero la {thing} es {word}.|Me encanta el {thing}.|"
        "Viene con una {thing}.|Sí, es bastante {word}.|No, lo tengo desde hace un año y funciona.",
    ),
    (
        "batterie|écran|petit déjeuner|chambre|livraison|prix|tissu|personnel|fermeture|son|lit|piscine",
        "bonne|mauvais|excellent|trop petite|sale|lent|nul|noir|confortable",
        "La {thing} est {word}.|Le {thing} était {word}, mais la {thing} est {word}.|Je déteste le {thing}.|"
        "Il est livré avec un {thing}.|Oui, il est vraiment {word}.|Non, je ne le recommande pas du tout.",
    ),
    (
        "батарея|экран|завтрак|номер|доставка|цена|ткань|персонал|звук|кровать",
        "хороший|плохая|отличный|слишком маленький|грязный|ужасная|чёрный",
        "{thing} {word}.|{thing} очень {word}, но {thing} {word}.|Мне нравится {thing}.|Да, он {word}.|"
        "Нет, пользуюсь уже год и всё работает.",
    ),
    (
        "电池|屏幕|早餐|房间|物流|价格|面料|客服|拉链|音质|包装|做工|颜色|尺码|服务|"
        "质量|速度|声音|外观|价钱|快递|系统|材料|味道|摄像头|充电器|说明书",
        "很好|很差|不错|太小了|有点脏|很慢|一般|是黑色的|挺舒服",
        "{thing}{word}。|{thing}{word}，但是{thing}{word}。|我很喜欢它的{thing}。|我觉得{thing}{word}|"
        "是的，{word}。|不会，用了一年了还可以。|不知道，给别人买的",
    ),
    (
        "バッテリー|画面|朝食|部屋|配送|値段|生地|スタッフ|音質|ベッド",
        "良いです|悪いです|最高でした|小さすぎます|汚かった|遅いです",
        "{thing}は{word}。|{thing}は{word}が、{thing}は{word}。|{thing}が気に入りました。|はい、とても{word}。",
    ),
]
_SLOT = re.compile(r"\{(\w+)\}")
_OTHER_SHARE, _BARE_SHARE = 0.35, 0.06


def thing_labels(count: int, seed: int) -> Iterator[Label]:
    chance = random.Random(seed)
    for _ in range(count):
        things, words, frames = _THINGS, _WORDS, _FRAMES
        if (draw := chance.random()) < _OTHER_SHARE:
            things, words, frames = map(split_list, chance.choice(_OTHERS))
        elif draw < _OTHER_SHARE + _BARE_SHARE:
            frames = [f"{reply}." for reply in YES + NO + UNSURE + VERDICTS[1] + VERDICTS[-1]]
        slots, answer, spans = SLOTS | {"thing": things, "word": words}, "", []
        for place, part in enumerate(_SLOT.split(chance.choice(frames))):
            text = chance.choice(slots[part]) if place % 2 else part
            if place % 2 and part == "thing":
                spans.append({"start": len(answer), "end": len(answer) + len(text)})
            answer += text
        yield {"answer": answer[0].upper() + answer[1:], "keywords": spans}
