"""A word is found in its other forms, in every language that Snowball has. The sentences are invented."""

import subprocess
import sys

import pytest
import Stemmer

from memflow.store.keywords.holders import Holders
from memflow.text.forms import shared_words
from memflow.text.languages import languages

# A language, a stored sentence, and other forms of its words.
FORMS = """
    arabic | وضعت المفتاح في الدرج | مفتاح بالمفتاح مفتاحي درج
    arabic | اشتريت سيارة جديدة | السيارة سيارتي والسيارة
    armenian | Բանալիները դարակում են | բանալի դարակ
    basque | Nire txakurrak etxean daude | txakurra etxea txakurrarekin
    catalan | Les finestres de l'habitació | finestra habitacions
    czech | Moje kočka spí na zahradě | kočku kočce zahrada
    danish | Cyklerne står i kælderen | cyklen kælder
    dutch | Mijn fietsen staan bij de huizen | fiets huis
    english | The children bought bicycles | child bicycle
    esperanto | Mi aĉetis novajn librojn | libro aĉetas
    estonian | Mul on raamatud riiulis | raamat riiul raamatutega
    finnish | Koirani nukkuu talossa | koira koiralle talo
    french | J'ai vendu les chevaux à l'hôpital | cheval hopitaux vendre
    german | Die Schlüssel liegen bei den Büchern | Buch Schlusseln liegt
    german | Ich habe einen Hund gekauft | Hunde kaufen
    greek | Ο σκύλος μου τρώει κόκαλα | σκύλου σκυλο ΚΟΚΑΛΟ
    hebrew | שמתי את המפתח במגירה | מפתח מגירה המפתחות
    hindi | मेरी किताबें कमरे में हैं | किताब किताबों कमरा
    hungarian | A kulcsot a szekrényben hagytam | kulcs szekrény kulcsokkal
    indonesian | Saya membeli kucingku di pasar | beli dibeli kucing
    irish | Tá mo mhadra ar an mbord | madra bord
    italian | I gatti dormono nella cucina | gatto dormire cucine
    japanese | 昨日猫が魚を食べた | 猫 食べる 猫はどこ
    korean | 우리 개는 공원에서 놀아요 | 개를 공원은
    lithuanian | Mano raktai yra spintoje | raktas spinta
    nepali | मेरो साथीहरूलाई भेटें | साथी साथीको
    norwegian | Jeg har båtene på hytta | båt hytte
    persian | کلیدها در کیفم است | کلید كيف
    polish | Moja książka leży w szufladzie | książkę ksiazce szuflada
    portuguese | As canções estão nos cadernos | canção cancao caderno
    romanian | Cheile sunt în sertarul meu | cheia sertar
    russian | Мою собаку зовут Жужа | собака собаками Жужу
    russian | Ёлка стоит у окна | елки окном
    serbian | Moja mačka spava u kuhinji | mačku macke kuhinja
    serbian | Наочаре су у торби | торба наочара
    sesotho | Ke rata dibuka tsa ka | buka
    spanish | Mis perros rompieron las luces | perro luz romper
    swedish | Jag har glömt väskorna i bilen | väska bilar
    tamil | நாய்கள் வீட்டில் உள்ளன | நாய் வீடு
    turkish | Köpeğim anahtarları evde sakladı | köpek anahtar anahtarımızı ev
    ukrainian | Моя сестра живе у Львові | сестрою Львова
    yiddish | איך האב געקויפט בלומען | בלום קויפן
    mixed | Deployed the containers, а потом перезапустил серверы | container сервер
    mixed | Thanks for the tip! Meine Nachbarinnen sind laut. | Nachbarin tips
    mixed | 我把passports放在抽屉里 | passport 抽屉
"""
CASES = [[part.strip() for part in line.split("|")] for line in FORMS.strip().splitlines()]
# Only Snowball knows these, so they are found once the worker has indexed their sentence.
NEED_A_STEMMER = {"ev", "luz"}


def test_every_language_of_snowball_is_known_and_tried():
    stemmed = set(Stemmer.algorithms()) - {"porter", "dutch_porter"}
    assert stemmed <= languages().keys() and stemmed <= {language for language, _, _ in CASES}


def test_each_sentence_is_the_first_result_for_other_forms_of_its_words(memory, request):
    ids = {text: memory.say(text) for _, text, _ in CASES}
    missed = {
        word for _, text, words in CASES for word in words.split() if memory.ids(word)[:1] != [ids[text]]
    }
    assert missed == (NEED_A_STEMMER if request.node.callspec.id == "pending" else set())


@pytest.mark.parametrize(
    ("text", "unrelated"),
    [
        ("I sold the car and the pan", ["card", "carpet", "Where is the panda?"]),
        ("The carpet is from the planet shop", ["car", "plant"]),
        ("Red car", ["Where is my card?"]),
        ("Мой кот любит собаку", ["который", "котлета", "собор"]),
        ("Mi casa es muy grande", ["casco", "granja"]),
    ],
)
def test_a_word_that_only_starts_alike_is_not_found(indexed, text, unrelated):
    indexed.say(text)
    assert [query for query in unrelated if indexed.ids(query)] == []


def test_forms_are_found_with_no_worker_and_no_stemmer(indexed, indexed_home):
    indexed.say("Köpeğim bahçede uyuyor")
    assert indexed.ids("köpek")
    script = """if True:
        import sys
        from pathlib import Path
        from memflow.home.paths import Home
        from memflow.recall.search import search
        from memflow.records.query import Query
        from memflow.records.scope import Scope
        from memflow.store.reader import Reader
        with Reader(Home(Path(sys.argv[1]))).view(Scope(*sys.argv[2:])) as view:
            print(len(search(view, Query("k\\u00f6pekler", now=2e9))), "Stemmer" in sys.modules)"""
    command = [sys.executable, "-c", script, str(indexed_home), *indexed._scope]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "1 False\n"


def test_forgetting_can_ask_for_every_form(indexed):
    said = [indexed.say(text) for text in ("Мою собаку зовут Жужа", "Я гулял с собакой", "Это старый собор")]
    indexed.ids("собака")
    with indexed._handle.reader.view(indexed._scope) as view:
        holders = Holders(view)
        (forms,) = holders.forms("собака").values()
        found = holders.rows(holders.nums(frozenset(forms)))
    assert {row.id for row in found} == set(said[:2])
    assert shared_words("Живёт в Тарту с собакой", "Ваша собака здорова") == {"собакои"}
