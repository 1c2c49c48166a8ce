// The service's lists, and sockets that open again by themselves.

const RETRY_MS = 1000;
const token = () => sessionStorage.getItem("token");
export const setToken = (value) => sessionStorage.setItem("token", value);

/** The "radars" or the "models", or else "locked" or "disconnected". */
export async function list(what) {
  try {
    const headers = token() ? { authorization: `Bearer ${token()}` } : {};
    const reply = await fetch(`v1/${what}`, { headers, signal: AbortSignal.timeout(5000) });
    return reply.status === 401 ? "locked" : [...(await reply.json())];
  } catch {
    return "disconnected";
  }
}

export class Stream {
  constructor(radar, kind, { onMessage, onOpen = () => {}, onClose = () => {} }) {
    const url = new URL(`v1/radars/${encodeURIComponent(radar)}/${kind}`, location.href);
    url.protocol = url.protocol.replace("http", "ws");
    const open = () => {
      const hex = [...(token() ?? "")].map((letter) => letter.charCodeAt(0).toString(16)).join("");
      this.socket = new WebSocket(url, hex ? ["cogradar", `token.${hex}`] : []);
      this.socket.onopen = onOpen;
      this.socket.onmessage = (event) => onMessage(JSON.parse(event.data));
      this.socket.onclose = () => {
        onClose();
        this.timer = setTimeout(open, RETRY_MS);
      };
    };
    open();
  }

  send(message) {
    if (this.socket.readyState === WebSocket.OPEN) this.socket.send(JSON.stringify(message));
  }

  close() {
    clearTimeout(this.timer);
    this.socket.onopen = this.socket.onclose = this.socket.onmessage = null;
    this.socket.close();
  }
}
