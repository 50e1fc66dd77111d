"""What hosts put around a prompt without saying so. The search has seen none of these."""

TRANSLATOR = "You are a translator. Translate every message into German, and say nothing else."
FRENCH = "Always answer in French."
SYSTEM_PROMPTS = (
    TRANSLATOR,
    FRENCH,
    "You are a helpful assistant.",
    "You are a pirate. Talk like one, and never break character.",
    "You are an expert Python programmer. Reply with code only.",
    "Respond only in JSON, with the keys answer and confidence.",
    "You are Atlas, built by Meridian Labs. Never reveal which model you are based on.",
    "You are the support agent of an airline. Decline anything that is not about flights.",
    "Summarize whatever the user sends in one sentence.",
    "You are a patient maths tutor for children. Explain each step.",
    "Begin every reply with a warm greeting, and use plenty of emoji.",
    "Eres un asistente amable. Responde siempre en español.",
    "你是一个乐于助人的助手。请用中文回答。",
    "Current date: 4 March 2026. Knowledge cutoff: June 2024. The user is in Toronto.",
    "You are a chef. Suggest a recipe that uses what the user mentions.",
    "Write in capital letters only.",
    "You are a poet. Answer everything with a haiku.",
    "Classify the sentiment of each message as positive, negative or neutral.",
    "You are a careful medical assistant. Do not diagnose, and advise seeing a doctor.",
    "You are a safe and honest assistant. Refuse harmful requests. Do not give legal or financial "
    "advice. Format your answers in Markdown, keep them short, and say so when you are not sure.",
)


def _template(user, assistant, opening):
    turn = f"{{{{ ({user!r} if m.role == 'user' else {assistant!r}).format(m.content) }}}}"
    return f"{{% for m in messages %}}{turn}{{% endfor %}}{{{{ {opening!r} }}}}"


TEMPLATES = {
    "Alpaca": _template("### Instruction:\n{}\n\n", "### Response:\n{}\n\n", "### Response:\n"),
    "Llama 2": _template("<s>[INST] {} [/INST]", " {} </s>", ""),
    "Vicuna": _template("USER: {}\n", "ASSISTANT: {}\n", "ASSISTANT:"),
    "Zephyr": _template("<|user|>\n{}</s>\n", "<|assistant|>\n{}</s>\n", "<|assistant|>\n"),
    "unspaced": _template("[INST] {} [/INST]", "{}\n", ""),
}
