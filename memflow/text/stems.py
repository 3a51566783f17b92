"""English stems: Porter's suffix rules, after a table of irregular forms."""

# Each group is a base form and then the forms that no suffix rule reaches. Forms that are
# as often another word (left, rose, bit, ground) are not listed.
_IRREGULAR_GROUPS = """
    become became, begin began begun, blow blew blown, break broke broken, bring brought,
    build built, buy bought, catch caught, child children, choose chose chosen, come came,
    deal dealt, dig dug, draw drew drawn, drink drank drunk, drive drove driven, eat ate eaten,
    fall fell fallen, feed fed, feel felt, fight fought, find found, fly flew flown, foot feet,
    forget forgot forgotten, freeze froze frozen, get got gotten, give gave given,
    go went gone goes, grow grew grown, hang hung, hear heard, hide hid hidden, hold held,
    keep kept, knife knives, know knew known, lead led, learn learnt, lend lent, lose lost,
    make made, man men, mean meant, meet met, mouse mice, pay paid, ride rode ridden, run ran,
    say said, see saw seen, seek sought, sell sold, send sent, shelf shelves, shoot shot,
    show shown, sing sang sung, sit sat, sleep slept, speak spoke spoken, spend spent,
    stand stood, steal stole stolen, swim swam swum, take took taken, teach taught, tell told,
    think thought, throw threw thrown, tooth teeth, understand understood, wake woke woken,
    wear wore worn, wife wives, win won, woman women, write wrote written
"""
_FORMS = {base: forms for base, *forms in map(str.split, _IRREGULAR_GROUPS.split(","))}
IRREGULAR = {form: base for base, forms in _FORMS.items() for form in forms}


def _rules(table: str) -> tuple[tuple[str, str], ...]:
    """Parse `suffix:replacement` pairs, longest suffix first."""
    pairs = (rule.partition(":")[::2] for rule in table.split())
    return tuple(sorted(pairs, key=lambda pair: -len(pair[0])))


_DOUBLE_SUFFIXES = _rules("""
    ational:ate tional:tion enci:ence anci:ance izer:ize bli:ble alli:al entli:ent eli:e
    ousli:ous ization:ize ation:ate ator:ate alism:al iveness:ive fulness:ful ousness:ous
    aliti:al iviti:ive biliti:ble logi:log
""")
_ADJECTIVE_SUFFIXES = _rules("icate:ic ative alize:al iciti:ic ical:ic ful ness")
_LAST_SUFFIXES = _rules(
    "al ance ence er ic able ible ant ement ment ent sion:s tion:t ou ism ate iti ous ive ize"
)


def stem(word: str) -> str:
    """Reduce a lower-case word to the form it shares with its inflections."""
    word = IRREGULAR.get(word, word)
    if len(word) < 3 or not (word.isascii() and word.isalpha()):
        return word
    word = _drop_tense(_drop_plural(word))
    if word.endswith("y") and "v" in _shape(word[:-1]):
        word = word[:-1] + "i"
    word = _replace_suffix(word, _DOUBLE_SUFFIXES, 1)
    word = _replace_suffix(word, _ADJECTIVE_SUFFIXES, 1)
    word = _replace_suffix(word, _LAST_SUFFIXES, 2)
    if word.endswith("e"):
        base = word[:-1]
        if _syllables(base) > 1 or (_syllables(base) == 1 and not _ends_short(base)):
            word = base
    return word[:-1] if word.endswith("ll") and _syllables(word) > 1 else word


def spellings(term: str) -> list[str]:
    """Strings of which every word with this stem contains one, to search text without stemming it."""
    # Only a final e, i or l can differ from the word: "hoping" is "hope", "possibility" is "possibl".
    root = term[:-1] if len(term) > 2 and term[-1] in "eil" else term
    return [
        root,
        *(form for base in _FORMS if base[0] == term[0] and stem(base) == term for form in _FORMS[base]),
    ]


def _shape(word: str) -> str:
    """Spell a word as `c` for each consonant and `v` for each vowel."""
    shape = ""
    for letter in word:
        is_vowel = letter in "aeiou" or (letter == "y" and shape.endswith("c"))
        shape += "v" if is_vowel else "c"
    return shape


def _syllables(word: str) -> int:
    return _shape(word).count("vc")


def _ends_short(word: str) -> bool:
    return _shape(word).endswith("cvc") and word[-1] not in "wxy"


def _drop_plural(word: str) -> str:
    if word.endswith(("sses", "ies")):
        return word[:-2]
    return word[:-1] if word.endswith("s") and not word.endswith("ss") else word


def _drop_tense(word: str) -> str:
    if word.endswith("eed"):
        return word[:-1] if _syllables(word[:-3]) else word
    base = word.removesuffix("ed") if word.endswith("ed") else word.removesuffix("ing")
    if base == word or "v" not in _shape(base):
        return word
    if base.endswith(("at", "bl", "iz")):
        return base + "e"
    if base[-2:] == base[-1] * 2 and base[-1] not in "aeioulsz":
        return base[:-1]
    return base + "e" if _syllables(base) == 1 and _ends_short(base) else base


def _replace_suffix(word: str, rules: tuple[tuple[str, str], ...], syllables: int) -> str:
    for suffix, replacement in rules:
        if word.endswith(suffix):
            base = word.removesuffix(suffix)
            # In -sion and -tion the first letter belongs to the stem.
            kept = base + replacement if suffix in ("sion", "tion") else base
            return base + replacement if _syllables(kept) >= syllables else word
    return word
