"""The words with which people announce a secret. An underscore is a space, and a star is any short ending."""

from __future__ import annotations


def _words(text: str) -> frozenset[str]:
    return frozenset(word.replace("_", " ") for word in text.split())


# What kind of secret each word announces.
NAMES = {
    "password": _words("""
        password* passwd pasword passwort* passphrase* pass_phrase pass_word passcode pass pw pwd psw pword psk p/w
        unlocks_with unlock_with unlock_it_with opens_with encrypted_with
        wifi_key wi-fi_key wpa_key wpa2_key network_key wifi_code
        kennwort* wlan-schlüssel contraseña* contrasena* clave* senha* palavra-passe mot_de_passe mdp clé_wifi
        wachtwoord* hasł* haslo heslo hesla lösenord* passord* adgangskode* kodeord* salasan* jelsz* şifre* sifre*
        parol* lozink* mật_khẩu mat_khau sandi* kata_laluan nenosiri
        парол* κωδικός* κωδικό סיסמה סיסמא סיסמת كلمة_المرور كلمة_السر كلمة_مرور كلمة_سر الباسورد رمز
        पासवर्ड পাসওয়ার্ড รหัสผ่าน
        密码 密碼 口令 パスワード パスフレーズ 비밀번호 비번 암호 패스워드
    """),
    "login": _words("""
        login* log_in logon sign_in creds credentials username user ssid wifi wi-fi wlan zugang* anmeld* identifiants
        usuario credenciales credenciais логин* 账号
    """),
    "key": _words("""
        key keys apikey token* secret* pat bearer hmac cookie schlüssel* api-key clé cle chave chiave llave secreto
        segredo jeton sleutel klucz* klíč nyckel* anahtar* kunci khóa
        ключ* токен* секрет* مفتاح מפתח 密钥 密鑰 秘钥 私钥 令牌 トークン キー 토큰 키
    """),
    "pin": _words("""
        pin pins pincode pinkod* puk otp totp 2fa mfa combination combo geheimzahl geheimnummer nip digicode
        türcode toegangscode portkod* пин* पिन 暗証番号 验证码 驗證碼 認証コード 인증번호 핀번호
    """),
    "card code": _words("""
        cvv cvv2 cvc cvc2 ccv security_code sec_code on_the_back prüfnummer prüfziffer cryptogramme
        código_de_seguridad código_de_segurança 安全码 セキュリティコード
    """),
    "code": _words(
        "code codes código codigo codice kod kode kód код* alarm keypad lockbox padlock コード 코드 รหัส"
    ),
    "codes": _words("""
        recovery_code* backup_code* back-up_code* scratch_code* emergency_code* one-time_code* 2fa_code* mfa_code*
        recovery_key* backup_key* license_key* licence_key* product_key* activation_key* activation_code* setup_key
        secret_key app_password app-specific_password totp authenticator 2fa_secret 2fa_seed gift_card
        wiederherstellungs* backup-code* lizenzschlüssel de_recuperación de_recuperacion de_respaldo de_recuperação
        de_backup de_secours de_récupération di_recupero di_backup herstelcode* kody_zapasowe
        резервны* восстановления
        恢复码 恢复代码 备用码 备份码 备用验证码 リカバリーコード バックアップコード 복구_코드 백업_코드
    """),
    "answer": _words(
        "security_answer secret_answer security_question* memorable_word safe_word maiden_name sicherheitsfrage"
    ),
}
# German and its neighbours join these to the word before: Routerpasswort.
COMPOUNDS = (
    "passw",
    "kennwort",
    "wachtwoord",
    "lösenord",
    "passord",
    "salasan",
    "jelsz",
    "schlüssel",
    "sleutel",
)

# Between the name and the value.
IS = _words("""
    is was are it's its it’s be now still just currently ist war lautet sind es era est c'est c’est é è to jest je är er
    adalah là la olarak это теперь є είναι היא הוא هي هو है คือ
""")
# The same, in a sentence about setting or using one.
TO = _words(
    "to as with use using try enter type and auf zu a por para pour en par com con mit avec naar na на"
)
# Before the name of a thing, such as a host, an account or a ticket.
ABOUT = _words("""
    for on of in at from by into the my our your his her their a an this that not than like per via about since until
    user username login account host server ssid network called named ticket issue version model port error id
    commit sha hash digest checksum fingerprint uuid request order branch file name email
    für von vom im der die das de del du pour da do di per van voor dla для от к benutzer usuario utilisateur логин
""")
# After a number that counts something.
UNITS = _words("""
    characters chars character digits bits bit bytes times days years hours minutes seconds ms iterations rounds users
    entries accounts items lines attempts words people requests tokens steps calories euros dollars zeichen
    caracteres caractères символов
""")
# What is said of a password, and is none. Endings such as -ed and -ly need no entry.
STATES = _words("""
    wrong right correct incorrect weak strong short long longer shorter stronger weaker better simple complex secure
    insecure unsafe empty blank missing invalid valid different same similar unique random secret private public hidden
    unknown known forgotten stolen broken written given taken shown chosen reset ready there here below above inside
    elsewhere somewhere nowhere anywhere everywhere again today tomorrow yesterday always never enough
    default optional mandatory necessary unnecessary temporary plaintext cleartext lowercase uppercase numeric
    alphanumeric something nothing anything everything whatever garbage rubbish stupid awful overkill obsolete stale
    important present absent sufficient insufficient irrelevant redundant identical critical essential crucial
    common standard normal public static dynamic global active correct please thanks though already anymore
    password passphrase passwords passkey passkeys bitwarden lastpass keepass dashlane keychain
    mine yours theirs
    nonsense case sensitive insensitive too not perfect decent mismatch expiry itself harder easier guest history
    trivial unset overdue legit gibberish
""")
# Words that never stand in a wallet's phrase, and are hard to write twelve words without.
NOT_IN_A_SEED = _words("""
    the and for are was were but not with from has had its our your his her their them these those you been would could
    should which who how seed phrase words mnemonic recovery please und der das ist nicht ein eine mit ich
    les des est une pas que pour dans los las con por para una del che non het een van niet yang dan och att
""")

CARD = r"card|visa|amex|debit|credit|cv[vc]|karte|carte|tarjeta|cart[aã]|kaart|kart|карт|卡|カード|카드|بطاقة"
WALLET = (
    r"seed|mnemoni|(?:recovery|secret|backup) (?:phrase|words)|(?:12|24|twelve)[ -]words?|wallet|metamask|ledger"
    r"|trezor|phantom|electrum|semilla|frase|phrase de|wiederherstell"
    r"|сид|фраз|кошел|助记词|助記詞|シード|フレーズ|시드|복구"
)
# What a bare "code" opens, if it is a secret.
LOCK = (
    r"\b(?:door|gate|garage|alarm|safe|lock|unlock|padlock|key ?(?:pad|box|safe)|entry|entrance|access|building|disarm"
    r"|voicemail|verif|authenticat|login|sms|texted|one-time|secret|secur|phone|ipad|iphone|bank|card|carte"
    r"|porte|portail|immeuble|coffre"
    r"|puerta|portal|caja|porta|cofre|allarme|cancello|tür|haustür|tresor|deur|drzwi|bram|domofon)"
    r"|домофон|двер|сейф|подъезд|смс|подтвержд|карт|замк|ドア|認証|현관|인증"
)
# Before a name, these make it no secret.
OTHER_CODE = r"(?:error|status|exit|return|zip|post|postal|area|country|sort|promo|discount|product|qr)[ -]$"
OTHER_KEY = (
    r"(?:public|pub|primary|foreign|cache|idempotency|sort|partition|object|s3|host|page|gpg|issue)[ -]$"
)
OTHER_PASS = (
    r"(?:boarding|bus|rail|season|day|ski|gym|first|second|one|this|each|ly|ers|to|can|must|[bs],) $|['\"]$"
)
