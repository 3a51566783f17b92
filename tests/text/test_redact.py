"""A literal secret goes, and a name, a placeholder or an expression stays. Every secret here is invented."""

import re

import pytest

from memflow.legacy import redact_v1
from memflow.text.redact import MARK, redact

RANDOM = "Zq8Kd02LmXw7Rt5Yb1Nc9Vf3Hs6Pj4Ga0Ue2Oi7T"
CHOSEN = ["hunter2", "swordfish", "Tr0ub4dor&3", "S3cr3t_Pa55", RANDOM]
# § stands for the secret.
PASSWORD_PLACES = """
    mysql -u root -p§ shop
    mysqldump --single-transaction -uapp -p'§' shop > dump.sql
    sshpass -p § ssh pi@garden
    docker login -u ann -p § registry.example
    redis-cli -h cache -a § ping
    keytool -list -storepass §
    CREATE ROLE app WITH LOGIN PASSWORD '§';
    alter user app with password '§'
    CREATE USER 'app'@'%' IDENTIFIED BY '§';
    <password>§</password>
    <db:adminPassword type="plain">§</db:adminPassword>
    <add key="SmtpPassword" value="§" />
    - name: DB_PASSWORD\\n  value: §
    {"name": "DB_PASSWORD", "value": "§"}
    define('DB_PASSWORD', '§');
    ENV DB_PASSWORD §
    machine ftp.example login ann password §
    postgres://me:§@db/shop
    redis://:§@cache:6379
    Server=db;User Id=sa;Password=§;
    DB_PASS=§
    export PGPASSWORD=§ && psql
    db_pass = §
    spring.datasource.password=§
    db:\\n  password: §
    connect(user="app", password="§")
    密码：§，别告诉别人
    パスワード: §
    Пароль: §
    Mein Passwort: §
    비밀번호: §
"""
KEY_PLACES = """
    aws configure set aws_secret_access_key §
    npm config set //registry.example/:_authToken §
    Cookie: theme=dark; sessionid=§
    curl -H 'Cookie: a=§' localhost
    Set-Cookie: sid=§; Path=/; HttpOnly
    hvs.§
    lin_api_§
    dckr_pat_§
    <apiKey>§</apiKey>
    az login --client-secret §
    OpenAI(api_key=§)
    我的密码是§请记住
    my password is §
"""
CODE = """
    client = OpenAI(api_key=api_key)
    def connect(user, password=DEFAULT_PASSWORD):
    git checkout sk-1234-fix-login
    git push origin sk-42-add-OAuth-to-v2
    TOKEN_ENDPOINT=https://login.example/oauth2/token
    SELECT id FROM users WHERE password = ? AND token = :token
    UPDATE users SET password = $1
    first_pass = results
    pad_token=tokenizer.eos_token
    self.password = password
    user, password = credentials
    const token = response.data.accessToken;
    headers = {"x-api-key": resolved, "token": f"{prefix}-1"}
    password = input("Password: ") or "none"
    password: SecretStr
    API_KEY=your-api-key-here
    PASSWORD=${DB_PASSWORD} TOKEN=$(cat token.txt) SECRET=<fill in>
    postgres://user:password@localhost and postgres://app:${PW}@db
    mysql -u root -p shop && mkdir -p build && docker run -p 8080:80 web
    - name: DB_PASSWORD\\n  valueFrom:\\n    secretKeyRef:
    <password>${env.PASSWORD}</password>
    aws configure set region eu-north-1
    Cookie: theme=dark; lang=en
    my password is too short, and the password is wrong
    密码：忘记了怎么办
    Пароль: я его забыл
"""


def lines(block):
    return [line.strip().replace("\\n", "\n") for line in block.strip().splitlines()]


def test_only_the_secret_goes():
    cases = [(place, secret) for place in lines(PASSWORD_PLACES) for secret in CHOSEN]
    cases += [(place, RANDOM) for place in lines(KEY_PLACES)]
    redacted = {place.replace("§", secret): place for place, secret in cases}
    kept = {
        text: "§" if text.startswith(("hvs", "lin_", "dckr")) else place for text, place in redacted.items()
    }
    assert {text: redact(text) for text in kept if redact(text) != kept[text].replace("§", MARK)} == {}
    assert [text for text in kept if redact(redact(text)) != redact(text)] == []


TOLD = """
    my API key is ⟦9f8e7d6c5b4a39281706f5e4d3c2b1a0⟧
    the root password for the db server is ⟦Xk9mPq2v⟧
    old password was ⟦tiger1987⟧ and the new one is ⟦L1on!2025⟧
    ⟦Tr0ub4dor&3⟧ is my password
    my password is ⟦swordfish⟧
    my ssh passphrase is ⟦purple monkey dishwasher tango⟧
    login is admin / ⟦changeme1⟧
    password = ⟦correct_horse_battery⟧
    echo ⟦hunter22⟧ | sudo -S apt update
    nmcli dev wifi connect Home password ⟦greenapple⟧
    use ⟦5500005555555559⟧ 11/28 ⟦904⟧ to pay
    seed: ⟦witch collapse practice feed shame open despair creek road again ice least⟧
    the pin for my debit card is ⟦0937⟧, remind me
    the code to the safe is ⟦12-34-56⟧
    Here are my recovery codes, keep them safe:\\n- ⟦8HJK-22LM⟧\\n- ⟦QWRT-PLMN⟧
    security answer is ⟦Fluffy⟧
    Мой пароль ⟦Zima2024!⟧
    Das Routerpasswort für oben ist ⟦fritz4490⟧.
    服务器的root密码改成了⟦Abc@12345⟧
    제 비밀번호는 ⟦hanguk99!⟧입니다
    shadow_pass = pipeline
    The password is hashed with argon2id and sha256.
    The password is 2FA-protected
    The password for db-prod-01 expired on 2025-03-01.
    Password policy: minimum 14 characters, rotate every 90 days.
    The best password manager is KeePassXC
    The API key was removed in commit 9fceb02d0ae598e95dc970b74767f19372d61af8
    The error code is 40312 when I open the door app.
    My boarding pass is for flight BA2490, seat 14C
    milk eggs bread butter cheese apples rice pasta onions garlic lemon honey
    La contraseña es incorrecta, llevo 3 intentos.
"""


@pytest.mark.parametrize("line", lines(TOLD))
def test_a_secret_that_is_told_goes_and_talk_about_secrets_stays(line):
    redacted = redact(re.sub("[⟦⟧]", "", line))
    assert redacted == re.sub("⟦.*?⟧", MARK, line) == redact(redacted)


def test_a_urls_password_may_hold_a_colon():
    assert redact("postgres://me:a:hunter2@db") == f"postgres://me:{MARK}@db"


def test_names_placeholders_and_expressions_stay():
    assert {text: redact(text) for text in lines(CODE) if redact(text) != text} == {}


NAMES = [
    "password",
    "DB_PASSWORD",
    "smtp_pwd",
    "api_key",
    "SECRET_KEY",
    "clientSecret",
    "GITHUB_TOKEN",
    "auth",
]
SHAPES = [
    "{}={}",
    "{} = {}",
    "{}: {}",
    '{}="{}"',
    '"{}": "{}",',
    "use {}={} there",
    "  {}: '{}'",
    "x?{}={}&y=1",
]
LITERALS = [
    *CHOSEN,
    "correct-horse-battery",
    "p@ss/w0rd!",
    "abcdefghijklmnopqrstuvwx",
    "0123456789abcdef",
    "a1b2_c3d4",
]


def test_every_literal_that_format_1_caught_is_still_caught():
    texts = {shape.format(name, value): value for name in NAMES for shape in SHAPES for value in LITERALS}
    caught = [text for text, value in texts.items() if value not in redact_v1.redact(text)]
    assert len(caught) > len(texts) / 2
    assert [text for text in caught if texts[text] in redact(text)] == []


@pytest.mark.parametrize(
    "unit",
    [
        "mysql ",
        "<password>",
        "<password ",
        "name: token ",
        "cookie: a=",
        "密码是",
        "user a ",
        "config set ",
        "sk-a-",
        "x.pass=a.",
        "curl ",
        "password is a1 ",
        "backup codes a1b2-c3d4 ",
        "abandon ",
        "echo a ",
        "4111 ",
    ],
)
def test_a_hostile_text_is_redacted_in_one_pass(unit):
    """A pattern that backtracked would not finish at this size."""
    assert redact("start -p -b </ value password\n" + unit * (2**17 // len(unit))).startswith("start")
