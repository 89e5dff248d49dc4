// The sign-in page. It stands alone, since nothing else is served before signing in.
const form = document.querySelector("form");
const refusal = document.querySelector(".refusal");

document.documentElement.style.colorScheme = localStorage.theme ?? "";
form.password.focus();

async function signIn() {
  const response = await fetch(form.action, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ user: form.user.value.trim(), password: form.password.value }),
  });
  if (!response.ok) throw new Error((await response.json()).error.message);
  sessionStorage.clear();
  location.replace(`/${location.hash}`);
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  signIn().catch((error) => {
    refusal.textContent = error.message;
    refusal.hidden = false;
    form.password.select();
  });
});
