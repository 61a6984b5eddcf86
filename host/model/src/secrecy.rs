//! Guesses at what is a secret, where no mark says.

use heck::ToSnakeCase;

const SECRETS: [&str; 14] = [
    "password",
    "passwd",
    "pwd",
    "passphrase",
    "secret",
    "token",
    "private_key",
    "private_key_pem",
    "secret_key",
    "secret_access_key",
    "api_key",
    "apikey",
    "credential",
    "authorization",
];

pub fn is_secret_name(name: &str) -> bool {
    let snake = name.to_snake_case();
    let one = snake.strip_suffix('s').unwrap_or(&snake);
    SECRETS
        .iter()
        .any(|word| one.strip_suffix(word).is_some_and(|it| it.is_empty() || it.ends_with('_')))
}

/// Whether it has `user:password@`, or a parameter such as `token=…`. A `{{placeholder}}` is neither.
pub fn holds_credential(text: &str) -> bool {
    let is_real = |value: &str| !value.is_empty() && !value.starts_with(['{', '$']);
    let has_login = |word: &str| {
        let address =
            word.split_once("://").map(|it| it.1).or(word.contains("@tcp(").then_some(word));
        let login = address.and_then(|it| it.split('/').next()?.rsplit_once('@'));
        login.and_then(|it| it.0.split_once(':')).is_some_and(|(_, password)| is_real(password))
    };
    let mut parameters = text.split(['?', '&', ';', ' ']).filter_map(|it| it.split_once('='));
    text.split_whitespace().any(has_login)
        || parameters.any(|(name, value)| is_secret_name(name) && is_real(value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_told_from_what_resembles_them() {
        let names = ["passwd", "dbPassword", "secret_access_key", "credentials", "X-Api-Key"];
        assert!(names.into_iter().all(is_secret_name));
        assert!(!["token_ttl", "secretary", "public_key"].into_iter().any(is_secret_name));
        let texts = ["pg://a:b@c/d", "a:b@tcp(c)/", "https://a/b?x=1&token=c", "host=a password=b"];
        assert!(texts.into_iter().all(holds_credential));
        let others = [
            "pg://{{username}}:{{password}}@c",
            "ssh://git@a:22/b",
            "http://a:80/@b",
            "mailto:a@b",
        ];
        assert!(!others.into_iter().any(holds_credential));
    }
}
