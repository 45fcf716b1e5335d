#!/usr/bin/env bash
# cluster.sh DIR TOOLS: runs a private one-node Kubernetes cluster, as root, until stdin closes.
#
# The cluster has its own network, mount and process namespaces, so it touches
# none of the machine's networking and nothing of it outlives this script. TOOLS
# is what kubernetes-tools.sh prints. The parallel-cc-test:* images of the engine
# at DOCKER_HOST are copied in.
#
# Once pods can run, DIR/ready holds the id of a process on the cluster's network,
# where DIR/bin/kubectl and DIR/kubeconfig work. Logs are in DIR/logs. DIR is
# removed at the end.
#
# With ENFORCE_NETWORK_POLICY=1 kube-router enforces NetworkPolicy.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

[ $# = 2 ] || die "usage: cluster.sh DIR TOOLS"
dir=$(realpath -e "$1") tools=$(realpath -e "$2")
cgroup=parallel-cc-cluster-$(printf %s "$dir" | cksum | cut -d' ' -f1)

# These exist only on the cluster's own network.
name=node node=10.244.0.1 pods=10.244.0.0/16 services=10.96.0.0/16 api_service=10.96.0.1
# Keys and settings, in the cluster's own /run.
etc=/run/cluster

# Stdin alone decides when to stop, so that Ctrl-C cannot cut the clean-up short.
trap : INT TERM HUP

if [ $$ != 1 ]; then
	status=0
	setsid --wait unshare --net --mount --propagation slave --uts --pid --fork --kill-child \
		"$0" "$@" || status=$?
	find /sys/fs/cgroup -depth -type d \( -name "$cgroup" -o -path "*/$cgroup/*" \) -exec rmdir {} + 2>/dev/null || true
	rm -rf --one-file-system "$dir"
	exit $status
fi

# Until it is mounted anew, /proc has the ids that the caller sees.
read -r outer_pid _ </proc/self/stat
mount -t proc proc /proc
umask 022

# run PROGRAM ARGUMENT...: starts a component, with none of the caller's proxy settings.
run() {
	{
		env -i PATH="$PATH" "$@" || true
		touch $etc/failed
		echo "$1 exited"
	} >"$dir/logs/$1.log" 2>&1 &
}

# await WHAT COMMAND...: polls until the command succeeds, or a component exits.
await() {
	local what=$1 deadline=$((SECONDS + 120))
	shift
	until "$@" >"$dir/logs/await.log" 2>&1; do
		[ ! -e $etc/failed ] || die "a component exited while waiting for $what"
		[ $SECONDS -lt $deadline ] || die "timed out waiting for $what"
		sleep 0.3
	done
}

isolate() {
	hostname $name

	# The components have fixed paths in all of these, and TOOLS may be under one.
	mkdir -p "$dir"/{bin,logs,tools}
	mkdir -m 700 "$dir/private"
	mkdir "$dir"/private/{lib,log}
	ln -s "$tools/bin/kubectl" "$dir/bin/kubectl"
	mount --bind "$tools" "$dir/tools"
	mount --bind "$dir/private/lib" /var/lib
	mount --bind "$dir/private/log" /var/log
	mount -t tmpfs -o mode=755 tmpfs /run
	mkdir -m 700 $etc
	cd $etc
	export PATH=$dir/tools/bin:$PATH HOME=$etc KUBECONFIG=$dir/kubeconfig
	unset KUBECACHEDIR

	# The kubelet would set these for the whole machine, so it gets copies.
	local setting
	for setting in vm/{overcommit_memory,panic_on_oom} kernel/{panic,panic_on_oops} kernel/keys/root_max{keys,bytes}; do
		cat "/proc/sys/$setting" >"${setting##*/}"
		mount --bind "${setting##*/}" "/proc/sys/$setting"
	done

	# The kubelet does not make its root cgroup.
	local hierarchy
	for hierarchy in $(findmnt -rn -t cgroup,cgroup2 -o TARGET); do
		mkdir -p "$hierarchy/$cgroup"
	done

	ip link set lo up
	# Without a MAC address of its own, a bridge changes it as pods come and go.
	ip link add cni0 address 02:00:00:00:00:01 type bridge
	ip address add "$node/${pods#*/}" dev cni0
	ip link set cni0 up
	ip route add $services dev cni0
}

make_credentials() {
	local key=(-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes) token
	(
		openssl req -x509 "${key[@]}" -subj /CN=parallel-cc-test-ca -keyout ca.key -out ca.crt
		# One certificate serves the API and the kubelet, and lets the first call the second.
		openssl req "${key[@]}" -subj /O=system:masters/CN=$name -keyout node.key -out node.csr
		echo "subjectAltName=IP:127.0.0.1,IP:$node,IP:$api_service,DNS:localhost,DNS:kubernetes.default.svc" >node.ext
		openssl x509 -req -in node.csr -CA ca.crt -CAkey ca.key -CAcreateserial -extfile node.ext -out node.crt
		openssl genrsa -out accounts.key 2048
	) >"$dir/logs/openssl.log" 2>&1

	token=$(openssl rand -hex 16)
	echo "$token,admin,admin,system:masters" >tokens.csv
	cat >"$KUBECONFIG" <<YAML
apiVersion: v1
kind: Config
current-context: parallel-cc-test
contexts:
- name: parallel-cc-test
  context:
    cluster: parallel-cc-test
    user: admin
clusters:
- name: parallel-cc-test
  cluster:
    server: https://127.0.0.1:6443
    certificate-authority-data: $(base64 -w0 ca.crt)
users:
- name: admin
  user:
    token: "$token"
YAML
}

start_api() {
	run etcd --data-dir $etc/etcd
	run kube-apiserver --etcd-servers http://127.0.0.1:2379 \
		--advertise-address $node --service-cluster-ip-range $services \
		--tls-cert-file node.crt --tls-private-key-file node.key --client-ca-file ca.crt \
		--token-auth-file tokens.csv --authorization-mode RBAC --allow-privileged \
		--service-account-issuer https://kubernetes.default.svc \
		--service-account-key-file accounts.key --service-account-signing-key-file accounts.key \
		--kubelet-preferred-address-types InternalIP --kubelet-certificate-authority ca.crt \
		--kubelet-client-certificate node.crt --kubelet-client-key node.key
}

start_runtime() {
	mkdir cni
	cat >cni/pods.conflist <<JSON
{"cniVersion": "0.4.0", "name": "pods", "plugins": [{
  "type": "bridge", "bridge": "cni0", "isDefaultGateway": true,
  "ipam": {"type": "host-local", "subnet": "$pods", "gateway": "$node"}
}]}
JSON
	cat >containerd.toml <<TOML
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "parallel-cc-pause:latest"
restrict_oom_score_adj = true
disable_apparmor = true
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "/usr/lib/cni"
conf_dir = "$etc/cni"
TOML
	run containerd --config containerd.toml
	await containerd test -S /run/containerd/containerd.sock
}

# Prints, in the format of docker save, the image that holds a pod's namespaces open.
pause_image() {
	local busybox libraries
	busybox=$(command -v busybox)
	mapfile -t libraries < <(ldd "$busybox" 2>/dev/null | grep -o '/[^ ]*' || true)
	tar -C / -chf layer.tar "${busybox#/}" "${libraries[@]#/}"
	cat >config.json <<JSON
{"os": "linux", "architecture": "$(docker version --format '{{.Server.Arch}}')",
 "config": {"Entrypoint": ["$busybox", "sh", "-c", "trap 'exit 0' INT TERM; while :; do $busybox sleep 86400 & wait; done"]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$(sha256sum layer.tar | cut -d' ' -f1)"]}}
JSON
	echo '[{"Config": "config.json", "RepoTags": ["parallel-cc-pause:latest"], "Layers": ["layer.tar"]}]' >manifest.json
	tar -c manifest.json config.json layer.tar
}

load_images() {
	(
		pause_image | ctr -n k8s.io images import -
		docker save parallel-cc-test | ctr -n k8s.io images import -
	) >"$dir/logs/images.log" 2>&1
}

start_node() {
	# There is no DNS. Naming loopback makes look-ups fail at once, and spares each pod a warning.
	echo nameserver 127.0.0.1 >resolv.conf
	# Nothing is evicted or collected, however full the machine is: images could not be pulled again.
	cat >kubelet.yaml <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {x509: {clientCAFile: $etc/ca.crt}}
tlsCertFile: $etc/node.crt
tlsPrivateKeyFile: $etc/node.key
cgroupDriver: cgroupfs
cgroupRoot: /$cgroup
enforceNodeAllocatable: []
evictionHard: {}
imageGCHighThresholdPercent: 100
failSwapOn: false
oomScoreAdj: 0
maxPods: 110
clusterDNS: [127.0.0.1]
resolvConf: $etc/resolv.conf
volumePluginDir: $etc/volume-plugins
YAML
	run kubelet --kubeconfig "$KUBECONFIG" --config kubelet.yaml --node-ip $node
}

start_controllers() {
	local flags=(--kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0)
	run kube-controller-manager "${flags[@]}" --root-ca-file ca.crt --service-account-private-key-file accounts.key \
		--flex-volume-plugin-dir $etc/volume-plugins --kube-api-qps 200 --kube-api-burst 400
	run kube-scheduler "${flags[@]}"
}

start_network() {
	# The size of the connection table is the whole machine's, so it is left alone.
	run kube-proxy --kubeconfig "$KUBECONFIG" --cluster-cidr $pods --conntrack-max-per-core 0
	if [ "${ENFORCE_NETWORK_POLICY:-}" = 1 ]; then
		run kube-router --kubeconfig "$KUBECONFIG" --hostname-override $name --service-cluster-ip-range $services \
			--run-firewall --run-router=false --run-service-proxy=false --enable-cni=false
		await kube-router iptables -S KUBE-ROUTER-INPUT
	fi
	await kube-proxy has_service_rule
}

has_service_rule() { [[ $(iptables -t nat -S) = *"--to-destination $node:6443"* ]]; }

node_is_schedulable() {
	[ "$(kubectl get node $name -o 'jsonpath={.status.conditions[?(@.type=="Ready")].status}{.spec.taints}')" = True ]
}

# Ends the cluster, whose PID 1 cannot see this failure while it reads stdin.
give_up() {
	tail -n 15 "$dir"/logs/*.log >&2 || true
	kill -USR1 1
}

start() {
	trap give_up EXIT
	isolate
	make_credentials
	start_api
	start_runtime
	load_images
	await "the API" kubectl get --raw /readyz
	start_node
	start_controllers
	await "the node to register" kubectl get node $name
	start_network
	await "the node to be ready" node_is_schedulable
	await "the default service account" kubectl get serviceaccount/default configmap/kube-root-ca.crt
	trap - EXIT
	echo "$outer_pid" >"$dir/ready"
}

# In the background, so that a cluster which is still starting can be stopped too.
trap 'exit 1' USR1
start </dev/null &

# This shell is PID 1: when it exits, the kernel ends every process of the cluster.
cat <&0 >/dev/null &
wait $!
