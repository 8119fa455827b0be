// An SMSC on the npm package `smpp`. It prints its port, and then each event, as lines of JSON.

const smpp = require("smpp");

const print = (event) => console.log(JSON.stringify(event));
let nextId = 0xa1b2;

function deliver(session, what, fields) {
  session.deliver_sm({ source_addr_ton: 1, source_addr_npi: 1, ...fields }, (answer) =>
    print({ event: "acknowledged", what, status: answer.command_status }),
  );
}

// Receipts come last part first, with decimal ids where the answers had hex. A reply follows.
function report(session, submit, ids) {
  const back = { source_addr: submit.destination_addr, destination_addr: submit.source_addr };
  ids.reverse().forEach((id, index) => {
    const fails = submit.destination_addr.endsWith("9") && index === 1;
    const short_message =
      `id:${String(id).padStart(10, "0")} sub:001 dlvrd:001 submit date:2601021104 ` +
      `done date:2601021104 ${fails ? "stat:UNDELIV err:601" : "stat:DELIVRD err:000"} text:`;
    deliver(session, "receipt", { ...back, esm_class: 4, short_message });
  });
  deliver(session, "reply", { ...back, short_message: "收到👍" });
}

const server = smpp.createServer((session) => {
  const ids = [];
  session.on("error", () => session.destroy());
  session.on("enquire_link", (pdu) => {
    print({ event: "enquire_link" });
    session.send(pdu.response());
  });
  session.on("unbind", (pdu) => {
    session.send(pdu.response());
    print({ event: "unbind" });
  });
  session.on("bind_transceiver", (pdu) => {
    const known = pdu.system_id === "hongyan" && pdu.password === "s3cr3t";
    session.send(pdu.response({ command_status: known ? 0 : smpp.ESME_RINVPASWD }));
    print({ event: "bind", known, version: pdu.interface_version });
  });
  session.on("submit_sm", (pdu) => {
    const header = [...pdu.short_message.udh[0]];
    const id = nextId++;
    ids.push(id);
    print({
      event: "submit",
      from: pdu.source_addr,
      to: pdu.destination_addr,
      flags: [pdu.esm_class, pdu.data_coding, pdu.registered_delivery],
      header,
      text: pdu.short_message.message,
    });
    session.send(pdu.response({ message_id: id.toString(16).padStart(8, "0") }));
    if (ids.length === header[3]) report(session, pdu, ids.splice(0));
  });
});

server.listen(0, "127.0.0.1", () => print({ event: "listening", port: server.address().port }));
// It ends with the test that started it.
process.stdin.on("end", () => process.exit()).resume();
