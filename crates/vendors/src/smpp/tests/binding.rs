use rusmpp::values::InterfaceVersion;
use tokio::io::AsyncWriteExt;
use tokio::time::Instant;

use super::*;

#[test]
fn options_that_cannot_work_are_reported_with_their_keys() {
    assert_eq!(Smpp.check(&account("options.statuses.0x401 = 'channel_fault'")).len(), 0);
    for (option, report) in [
        ("window = 0", "options.window: must be from 1"),
        ("binds = 99", "options.binds: must be from 1"),
        ("ids = 'hex'", "options.ids: unknown variant"),
        ("system_type = 'thirteen-long'", "options.system_type: is up to 12"),
        ("statuses.1025 = 'throttled'", "in hex"),
        ("statuses.0x401 = 'accepted'", "options.statuses: a refusal"),
        ("windows = 1", "unknown field"),
    ] {
        let problems = Smpp.check(&account(&format!("options.{option}")));
        assert!(problems.iter().any(|it| it.to_string().contains(report)), "{problems:?}");
    }
}

#[tokio::test]
async fn it_binds_as_3_4_and_a_wrong_password_is_a_fault_of_the_channel() {
    let smsc = Smsc::start("options.system_type = 'OTP'").await;
    let (call, mut peer) = (smsc.submit("hi"), smsc.accept().await);
    let request = peer.next().await;
    let Some(Pdu::BindTransceiver(bind)) = request.pdu() else { panic!("{request:?}") };
    let names = [bind.system_id.as_str(), bind.password.as_str(), bind.system_type.as_str()];
    assert_eq!(names, ["hongyan", "s3cr3t", "OTP"]);
    assert_eq!(bind.interface_version, InterfaceVersion::Smpp3_4);
    peer.answer(&request, EsmeRinvpaswd, b"").await;
    ends(call, Outcome::ChannelFault, "ESME_RINVPASWD").await;
}

#[tokio::test]
async fn a_lost_connection_leaves_a_doubt_and_is_made_again_ever_more_slowly() {
    let smsc = Smsc::start("").await;
    let mut peer = smsc.bound().await;
    let call = smsc.submit("hi");
    peer.next().await;
    drop(peer);
    ends(call, Outcome::InDoubt, "CONNECTION_LOST").await;
    ends(smsc.submit("hi"), Outcome::NotSent, "NO_CONNECTION").await;

    drop(smsc.accept().await);
    drop(smsc.accept().await);
    let third_failure = Instant::now();
    let mut peer = smsc.bound().await;
    assert!(third_failure.elapsed() >= Duration::from_millis(800));
    let call = smsc.submit("hi");
    peer.take(EsmeRok, "1").await;
    ends(call, Outcome::Accepted, "ESME_ROK").await;
}

#[tokio::test]
async fn an_smsc_that_stops_answering_enquire_link_is_left() {
    let smsc = Smsc::start("timeout = '2s'\noptions.enquire_link = '1s'").await;
    let mut peer = smsc.bound().await;
    let first = peer.next().await;
    peer.answer(&first, EsmeRok, b"").await;
    assert_eq!([first.id(), peer.next().await.id()], [CommandId::EnquireLink; 2]);
    assert!(timeout(PATIENCE, peer.0.next()).await.unwrap().is_none());
    smsc.bound().await;
}

#[tokio::test]
async fn it_binds_again_when_it_is_unbound_or_disowned_or_sent_nonsense() {
    let smsc = Smsc::start("").await;
    let mut peer = smsc.bound().await;
    peer.send(CommandId::Other(0x10200), EsmeRok, 6, b"?").await;
    let nack = peer.next().await;
    assert_eq!((nack.id(), nack.status), (CommandId::GenericNack, EsmeRinvcmdid));
    peer.send(CommandId::Unbind, EsmeRok, 7, b"").await;
    assert_eq!(peer.next().await.id(), CommandId::UnbindResp);

    let mut peer = smsc.bound().await;
    let call = smsc.submit("hi");
    peer.take(EsmeRinvbndsts, "").await;
    ends(call, Outcome::NotSent, "ESME_RINVBNDSTS").await;
    let unbind = peer.next().await;
    assert_eq!(unbind.id(), CommandId::Unbind);
    peer.answer(&unbind, EsmeRok, b"").await;

    let mut peer = smsc.bound().await;
    peer.0.get_mut().write_all(b"HTTP/1.1 400 Bad Request\r\n").await.unwrap();
    smsc.bound().await;
}

#[tokio::test]
async fn an_adapter_that_is_dropped_unbinds() {
    let smsc = Smsc::start("").await;
    let mut peer = smsc.bound().await;
    drop(smsc);
    assert_eq!(peer.next().await.id(), CommandId::Unbind);
}

#[tokio::test]
async fn each_bind_takes_its_window_and_answers_come_in_any_order() {
    let smsc = Smsc::start("timeout = '6s'\noptions = { binds = 2, window = 2 }").await;
    let mut peers = [smsc.bound().await, smsc.bound().await];
    let calls = ["a", "b", "c", "d"].map(|text| (text, smsc.submit(text)));
    let mut held = Vec::new();
    for peer in &mut peers {
        held.push([peer.next().await, peer.next().await]);
    }
    ends(smsc.submit("e"), Outcome::Throttled, "WINDOW_FULL").await;
    for (peer, requests) in peers.iter_mut().zip(held) {
        peer.sync().await;
        for request in requests.iter().rev() {
            let Some(Pdu::SubmitSm(part)) = request.pdu() else { panic!("{request:?}") };
            peer.answer(request, EsmeRok, &[part.short_message()[0], 0]).await;
        }
    }
    for (text, call) in calls {
        assert_eq!(ends(call, Outcome::Accepted, "ESME_ROK").await, text);
    }
}
