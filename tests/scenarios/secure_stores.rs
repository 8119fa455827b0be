use std::path::Path;

use hongyan_tests::servers::Server;
use hongyan_tests::{Platform, code, unique_number};
use tokio::process::Command;

use crate::cli::{fails, succeeds};

/// Makes an authority, `ca.crt`, and has it sign `tls.crt` for loopback.
pub async fn make_certificates(folder: &Path) {
    let new = "req -x509 -newkey rsa:2048 -nodes -days 2";
    for arguments in [
        format!("{new} -subj /CN=authority -keyout ca.key -out ca.crt"),
        format!(
            "{new} -subj /CN=localhost -keyout tls.key -out tls.crt -CA ca.crt -CAkey ca.key \
             -addext subjectAltName=IP:127.0.0.1,DNS:localhost -addext basicConstraints=CA:FALSE"
        ),
    ] {
        succeeds(
            Command::new("openssl")
                .args(arguments.split(' '))
                .current_dir(folder)
                .output()
                .await
                .unwrap(),
        );
    }
    let read = |name| std::fs::read_to_string(folder.join(name)).unwrap();
    std::fs::write(folder.join("tls.pem"), read("tls.key") + &read("tls.crt")).unwrap();
}

#[tokio::test]
async fn all_three_stores_are_reached_with_tls_and_a_password() {
    let postgres = Server::new(
        "postgres",
        &["-c", "ssl=on", "-c", "ssl_cert_file=../tls.crt", "-c", "ssl_key_file=../tls.key"],
    );
    make_certificates(&postgres.folder.0).await;
    let [ca, certificate, key, both] = ["ca.crt", "tls.crt", "tls.key", "tls.pem"]
        .map(|name| postgres.folder.0.join(name).display().to_string());
    let options = format!(
        "--port 0 --tls-port {{port}} --tls-cert-file {certificate} --tls-key-file {key} \
         --tls-auth-clients no --requirepass sesame"
    );
    let redis = Server::new("redis", &Vec::from_iter(options.split(' ')));
    let kafka = Server::new(
        "kafka",
        &[
            "listener.security.protocol.map=CLIENTS:SASL_SSL,CONTROLLER:PLAINTEXT",
            "sasl.enabled.mechanisms=PLAIN",
            "sasl.mechanism.inter.broker.protocol=PLAIN",
            "listener.name.clients.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule \
             required username=\"sms\" password=\"sesame\" user_sms=\"sesame\";",
            "ssl.keystore.type=PEM",
            &format!("ssl.keystore.location={both}"),
            "ssl.truststore.type=PEM",
            &format!("ssl.truststore.location={ca}"),
        ],
    );
    tokio::join!(postgres.process.start(), redis.process.start(), kafka.process.start());

    let database_url = format!("{}?sslmode=verify-full", postgres.address);
    let kafka_options = format!(
        r#"{{"security.protocol"="sasl_ssl", "sasl.mechanism"="PLAIN", "sasl.username"="sms",
             "sasl.password"="sesame", "ssl.ca.location"="{ca}"}}"#
    );
    let sms = Platform::cluster()
        .setting("database_url", &format!("{database_url}&sslrootcert={ca}"))
        .setting("redis_url", &redis.address.replace("redis://", "rediss://:sesame@"))
        .variable("SSL_CERT_FILE", &ca)
        .setting("kafka_brokers", &kafka.address)
        .setting("kafka_options", &kafka_options)
        .setting("sweep_delay", "1h")
        .start()
        .await;
    sms.gateways_degraded("kafka", false).await;
    sms.gateways_degraded("limiter", false).await;
    let message = sms.gateways[0].deliver(code(&unique_number())).await;
    assert_eq!(sms.gateways[1].refusal(code(&message.to)).await.reason, "PHONE_COOLDOWN");

    let untrusting = sms.process("receipt-callback");
    untrusting.kill();
    let mut command = Command::from(untrusting.command());
    command.env("HONGYAN_DATABASE_URL", database_url).env_remove("SSL_CERT_FILE");
    assert!(fails(command.output().await.unwrap()).contains("certificate"));
}
