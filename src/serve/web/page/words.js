// Every word of the page, in English and in Japanese. `{}` stands for a value.
const WORDS = /** @satisfies {Record<string, [string, string]>} */ ({
  signInTitle: ["Sign in to pim", "pim にサインイン"],
  signInHelp: ["Run this where pim runs, and paste the link.", "pim のあるマシンで次を実行し、リンクを貼り付けてください。"],
  linkOrToken: ["Link or token", "リンクまたはトークン"],
  signIn: ["Sign in", "サインイン"],
  signOut: ["Sign out", "サインアウト"],
  wrongToken: ["That token is not the current one.", "このトークンは現在のものではありません。"],
  needsCookies: ["Allow cookies for this address, then try again.", "このアドレスの Cookie を許可して、もう一度お試しください。"],
  unreachable: ["pim cannot be reached. Try again once it is back.", "pim に接続できません。復旧後にもう一度お試しください。"],
  cutOff: ["The connection broke, so this may not have arrived.", "接続が切れたため、届いていない可能性があります。"],
  reconnecting: ["Reconnecting…", "再接続中…"],

  sessions: ["Sessions", "セッション"],
  newSession: ["New session", "新しいセッション"],
  newElsewhere: ["New session in a folder", "フォルダーを選んで新しいセッション"],
  searchSessions: ["Search sessions", "セッションを検索"],
  noSessions: ["No sessions", "セッションはありません"],
  unread: ["Unread", "未読"],
  now: ["now", "たった今"],
  folder: ["Folder, such as ~/code/", "フォルダー（例: ~/code/）"],
  startHere: ["Start here", "ここで開始"],
  recent: ["recent", "最近"],

  conversation: ["Conversation", "会話"],
  welcome: ["What shall we work on?", "何に取り組みましょうか？"],
  hintFiles: ["files", "ファイル"],
  hintCommands: ["commands", "コマンド"],
  hintShell: ["shell", "シェル"],
  earlier: ["Earlier messages", "以前のメッセージ"],
  latest: ["Go to the latest", "最新へ移動"],
  you: ["You", "あなた"],
  thought: ["Thought", "思考"],
  copy: ["Copy", "コピー"],
  copied: ["Copied", "コピーしました"],
  notCopied: ["The browser refused to copy. Select the text instead.", "コピーできませんでした。テキストを選択してください。"],
  download: ["Download", "ダウンロード"],
  picture: ["Picture", "画像"],
  diagram: ["Diagram", "図"],
  source: ["Source", "ソース"],
  subagent: ["Subagent", "サブエージェント"],
  openTranscript: ["Open transcript", "記録を開く"],
  oneFile: ["{} file", "{} ファイル"],
  files: ["{} files", "{} ファイル"],

  waiting: ["Waiting", "待機中"],
  thinking: ["Thinking", "思考中"],
  writing: ["Writing", "回答中"],
  running: ["Running", "実行中"],
  compacting: ["Compacting", "要約中"],
  needsYou: ["Waiting for you", "回答待ち"],
  retry: ["Retry {} in {}", "再試行 {} まで {}"],
  done: ["Done", "完了"],
  stopped: ["Stopped", "停止"],
  failed: ["Failed", "失敗"],

  message: ["Message", "メッセージ"],
  ask: ["Ask anything", "何でも聞いてください"],
  steer: ["Steer the run", "実行中のタスクに指示"],
  send: ["Send", "送信"],
  stop: ["Stop", "停止"],
  more: ["More", "その他"],
  suggestions: ["Suggestions", "候補"],
  attach: ["Attach files", "ファイルを添付"],
  attachments: ["Attachments", "添付ファイル"],
  remove: ["Remove {}", "{} を削除"],
  tooLarge: ["{} is over {} MB. Send a smaller file.", "{} は {} MB を超えています。小さいファイルを送ってください。"],
  tooLong: ["The message is over {} MB. Attach it as a file.", "メッセージが {} MB を超えています。ファイルとして添付してください。"],
  sendAfter: ["Send when the run ends", "実行の終了後に送信"],
  steering: ["Next", "次に送信"],
  followUp: ["After the run", "終了後"],
  takeBack: ["Take back", "取り消す"],
  compact: ["Compact now", "今すぐ要約"],

  help: ["Help", "ヘルプ"],
  keys: ["Keys", "キー"],
  commands: ["Commands", "コマンド"],
  newLine: ["New line", "改行"],
  declineOrStop: ["Decline a question, or else stop the run", "質問を断る。質問がなければ実行を停止"],
  nameFile: ["Name a file", "ファイルを指定"],
  runShell: ["Run a shell command", "シェルコマンドを実行"],
  runShellUnseen: ["Run one that the model does not see", "モデルに見せずにシェルコマンドを実行"],
  seeChanges: ["See what changed since the last commit", "最後のコミットからの変更を表示"],
  seeContext: ["See what fills the window; set when to compact", "コンテキストの内訳を表示し、要約のタイミングを設定"],
  seeHelp: ["List the keys and commands", "キーとコマンドの一覧を表示"],
  chooseModel: ["Choose the model", "モデルを選択"],
  chooseEffort: ["Choose how hard the model thinks", "思考レベルを選択"],
  openEarlier: ["Open an earlier session", "以前のセッションを開く"],
  switchFeatures: ["Turn features on and off", "機能のオン・オフを切り替え"],
  terminalOnly: ["Others, such as /login and /tree, work only in the terminal.", "/login や /tree などはターミナルでのみ使えます。"],

  yes: ["Yes", "はい"],
  no: ["No", "いいえ"],
  always: ["Always: {}", "常に許可: {}"],
  moreBelow: ["↓ Scroll for more", "↓ スクロールして続きを表示"],
  whyNot: ["If no, say why (optional)", "拒否する理由（任意）"],
  ok: ["OK", "OK"],
  cancel: ["Cancel", "キャンセル"],
  close: ["Close", "閉じる"],

  plan: ["Plan", "計画"],
  pending: ["To do", "未着手"],
  in_progress: ["In progress", "進行中"],
  completed: ["Done", "完了"],
  abandoned: ["Dropped", "中止"],

  model: ["Model", "モデル"],
  noModel: ["No model", "モデルなし"],
  noModels: ["No model is set up. Run /login in the terminal.", "モデルが未設定です。ターミナルで /login を実行してください。"],
  noEfforts: ["This model has no effort levels.", "このモデルには思考レベルがありません。"],
  search: ["Search", "検索"],
  noMatch: ["Nothing matches", "該当なし"],
  effort: ["Effort", "思考レベル"],
  context: ["Context", "コンテキスト"],
  contextUsed: ["Context: {}% used", "コンテキスト: {}% 使用"],
  tokensOf: ["About {} of {} tokens", "約 {} / {} トークン"],
  free: ["Free", "空き"],
  reserve: ["Reserve", "予約"],
  compactAt: ["Compact at", "要約するタイミング"],
  nearlyFull: ["Default", "既定"],

  changes: ["Changes", "変更"],
  noChanges: ["Nothing has changed since the last commit.", "最後のコミットから変更はありません。"],
  noRepository: ["This folder is not in a git repository.", "このフォルダーは git リポジトリではありません。"],
  noDiff: ["Binary, empty, or too large to show.", "バイナリ、空、または大きすぎるため表示できません。"],
  moreFiles: ["and {} more", "ほか {} 件"],

  settings: ["Settings", "設定"],
  appearance: ["Appearance", "外観"],
  language: ["Language", "言語"],
  system: ["System", "自動"],
  light: ["Light", "ライト"],
  dark: ["Dark", "ダーク"],
  features: ["Features", "機能"],
  update: ["Update & Restart", "更新して再起動"],
  updating: ["Building the update. This takes some minutes…", "更新をビルドしています。数分かかります…"],
  restarting: ["pim restarts once no turn is running.", "実行中のタスクが終わると再起動します。"],
  restartNow: ["Restart now", "今すぐ再起動"],
  restartByHand: ["Start pim serve again to use it.", "反映するには pim serve を再起動してください。"],
});

/** @typedef {keyof typeof WORDS} Word */

export const language = (localStorage.getItem("language") || navigator.language).startsWith("ja") ? "ja" : "en";
document.documentElement.lang = language;
document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";

/** @param {Word} word @param {...(string | number)} values */
export function say(word, ...values) {
  return WORDS[word][language === "ja" ? 1 : 0].replaceAll("{}", () => String(values.shift()));
}

/** Fills in the words that HTML names. @param {ParentNode} root */
export function translate(root) {
  for (const element of root.querySelectorAll("[data-word], [data-label], [data-hint]")) {
    const { word, label, hint, value } = /** @type {HTMLElement} */ (element).dataset;
    const text = say(/** @type {Word} */ (word ?? label ?? hint), value ?? "");
    if (word) element.textContent = text;
    else element.setAttribute("aria-label", text);
    if (hint) element.setAttribute("placeholder", text);
    if (label && element.matches("button")) element.setAttribute("title", text);
  }
}
