//! What kubectl sends through Coracle to the kubelet.

use std::io::{BufRead as _, BufReader, Read as _, Write as _};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::{PAGE, comes_to_print, fetch};
use crate::interop::tool::Tool;
use crate::shell;

/// A kubectl that runs until it is dropped.
struct Session(Child);

impl Session {
    fn start(command: &mut Command) -> Result<Session> {
        Ok(Session(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?))
    }

    fn first_line(&mut self) -> Result<String> {
        let mut line = String::new();
        BufReader::new(self.0.stdout.as_mut().context("no output")?).read_line(&mut line)?;
        Ok(line)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub(super) fn logs(kubectl: &Tool) -> Result<()> {
    kubectl.prints("logs deployment/web", &["listening on 8080"])?;
    let followed = Session::start(&mut kubectl.command("logs --follow --selector=app=web --tail=-1"))?.first_line()?;
    ensure!(followed == "listening on 8080\n", "following the logs began with `{followed}`");
    kubectl.fails_with("logs client --previous", &["previous terminated container"])
}

pub(super) fn all(tool: &Tool, websockets: bool) -> Result<()> {
    let kubectl = |arguments: &str| {
        let mut command = tool.command(arguments);
        command.envs(
            ["KUBECTL_REMOTE_COMMAND_WEBSOCKETS", "KUBECTL_PORT_FORWARD_WEBSOCKETS"]
                .map(|name| (name, websockets.to_string())),
        );
        command
    };
    // kubectl falls back to SPDY in silence, and only its log tells.
    let failed = shell::attempt(kubectl("exec --v=6 client -- sh -c").arg("echo out; echo err >&2; exit 3"))?;
    let log = String::from_utf8_lossy(&failed.stderr);
    ensure!(
        failed.status.code() == Some(3) && failed.stdout == b"out\n" && log.contains("err\n"),
        "exec gave {failed:?}"
    );
    let used_spdy = log.lines().any(|line| line.contains("POST") && line.contains("/exec"));
    ensure!(used_spdy != websockets, "exec used the other protocol:\n{log}");

    let sent: Vec<u8> = (0..4_000_000_u32).map(|number| (number % 251) as u8).collect();
    let (mut cat, mut echoed) = (Session::start(&mut kubectl("exec --stdin client -- cat"))?, Vec::new());
    let (mut input, output) = cat.0.stdin.take().zip(cat.0.stdout.as_mut()).context("no pipes")?;
    std::thread::scope(|scope| {
        let sent = &sent;
        scope.spawn(move || input.write_all(sent));
        output.read_to_end(&mut echoed)
    })?;
    ensure!(echoed == sent, "{} of {} bytes came back through exec", echoed.len(), sent.len());

    let mut attached = Session::start(&mut kubectl("attach --stdin --quiet client"))?;
    attached.0.stdin.as_mut().context("no input")?.write_all(b"this\n")?;
    let heard = attached.first_line()?;
    ensure!(heard == "heard this\n", "attach printed `{heard}`");

    let mut forward = Session::start(&mut kubectl("port-forward --address=127.0.0.1 service/web :80"))?;
    let announced = forward.first_line()?;
    let address = announced.split_whitespace().nth(2).with_context(|| format!("port-forward printed `{announced}`"))?;
    (0..2).try_for_each(|_| comes_to_print(fetch(&format!("http://{address}")), PAGE))
}
