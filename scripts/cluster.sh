#!/usr/bin/env bash
# cluster.sh DIR TOOLS: runs a private one-node Kubernetes cluster, as root, until stdin closes.
#
# The cluster has its own network, mount and process namespaces, so it touches
# none of the machine's networking and none of its processes outlives this script.
# TOOLS is the directory that kubernetes-tools.sh prints. The parallel-cc-test:*
# images of the engine at DOCKER_HOST are copied in.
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
dir=$(realpath -e "$1")
tools=$(realpath -e "$2")
cgroup=parallel-cc-cluster-$(printf %s "$dir" | cksum | cut -d' ' -f1)

# This name and these addresses exist only on the cluster's own network.
node_name=node
node_ip=10.244.0.1
pod_cidr=10.244.0.0/16
service_cidr=10.96.0.0/16
api_service_ip=10.96.0.1
# This directory holds the keys and settings. It is in the cluster's private /run.
config_dir=/run/cluster

# Only the end of stdin stops the script, so that Ctrl-C cannot interrupt the cleanup.
trap : INT TERM HUP

# The script runs itself again as PID 1 of the new namespaces, and cleans up when that copy ends.
if [ $$ != 1 ]; then
	status=0
	setsid --wait unshare --net --mount --propagation slave --uts --pid --fork --kill-child \
		"$0" "$@" || status=$?
	find /sys/fs/cgroup -depth -type d \( -name "$cgroup" -o -path "*/$cgroup/*" \) \
		-exec rmdir {} + 2>/dev/null || true
	rm -rf --one-file-system "$dir"
	exit $status
fi

# Until /proc is mounted again, it shows this process's id as the caller sees it.
read -r outer_pid _ </proc/self/stat
mount -t proc proc /proc
umask 022

# start_component PROGRAM ARGUMENT...: starts a component in the background. Its environment is
# empty, so that the caller's proxy settings do not apply.
start_component() {
	{
		env -i PATH="$PATH" "$@" || true
		touch $config_dir/failed
		echo "$1 exited"
	} >"$dir/logs/$1.log" 2>&1 &
}

# wait_until WHAT COMMAND...: polls until the command succeeds. It exits if that takes two
# minutes, or if a component has exited.
wait_until() {
	local what=$1
	local deadline=$((SECONDS + 120))
	shift
	until "$@" >"$dir/logs/await.log" 2>&1; do
		[ ! -e $config_dir/failed ] || die "a component exited while waiting for $what"
		[ $SECONDS -lt $deadline ] || die "timed out waiting for $what"
		sleep 0.3
	done
}

# set_up_mounts gives the cluster private copies of the machine's paths that it writes to.
set_up_mounts() {
	# The components use fixed paths in /var/lib, /var/log and /run. TOOLS is mounted under DIR
	# first, because it may be below one of those.
	mkdir -p "$dir"/{bin,logs,tools}
	mkdir -m 700 "$dir/private"
	mkdir "$dir"/private/{lib,log}
	ln -s "$tools/bin/kubectl" "$dir/bin/kubectl"
	mount --bind "$tools" "$dir/tools"
	mount --bind "$dir/private/lib" /var/lib
	mount --bind "$dir/private/log" /var/log
	mount -t tmpfs -o mode=755 tmpfs /run
	mkdir -m 700 $config_dir
	cd $config_dir
	export PATH=$dir/tools/bin:$PATH
	export HOME=$config_dir
	export KUBECONFIG=$dir/kubeconfig
	unset KUBECACHEDIR

	# The kubelet would change these settings for the whole machine, so it gets copies to write to.
	local setting
	for setting in vm/{overcommit_memory,panic_on_oom} kernel/{panic,panic_on_oops} kernel/keys/root_max{keys,bytes}; do
		cat "/proc/sys/$setting" >"${setting##*/}"
		mount --bind "${setting##*/}" "/proc/sys/$setting"
	done
}

# create_root_cgroup is needed because the kubelet does not create its own root cgroup.
create_root_cgroup() {
	local hierarchy
	for hierarchy in $(findmnt -rn -t cgroup,cgroup2 -o TARGET); do
		mkdir -p "$hierarchy/$cgroup"
	done
}

create_bridge() {
	ip link set lo up
	# Without a fixed MAC address, a bridge changes its address as pods come and go.
	ip link add cni0 address 02:00:00:00:00:01 type bridge
	ip address add "$node_ip/${pod_cidr#*/}" dev cni0
	ip link set cni0 up
	ip route add $service_cidr dev cni0
}

make_credentials() {
	local new_key=(-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes)
	local token
	(
		openssl req -x509 "${new_key[@]}" -subj /CN=parallel-cc-test-ca -keyout ca.key -out ca.crt
		# The API server and the kubelet share one certificate. The API server also uses it as a
		# client certificate when it calls the kubelet.
		openssl req "${new_key[@]}" -subj /O=system:masters/CN=$node_name -keyout node.key -out node.csr
		echo "subjectAltName=IP:127.0.0.1,IP:$node_ip,IP:$api_service_ip,DNS:localhost,DNS:kubernetes.default.svc" \
			>node.ext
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
	start_component etcd --data-dir $config_dir/etcd
	start_component kube-apiserver --etcd-servers http://127.0.0.1:2379 \
		--advertise-address $node_ip --service-cluster-ip-range $service_cidr \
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
  "ipam": {"type": "host-local", "subnet": "$pod_cidr", "gateway": "$node_ip"}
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
conf_dir = "$config_dir/cni"
TOML
	start_component containerd --config containerd.toml
	wait_until containerd test -S /run/containerd/containerd.sock
}

# print_pause_image prints the image that holds a pod's namespaces open, in the format of `docker save`.
print_pause_image() {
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
		print_pause_image | ctr -n k8s.io images import -
		docker save parallel-cc-test | ctr -n k8s.io images import -
	) >"$dir/logs/images.log" 2>&1
}

start_node() {
	# There is no DNS server. With loopback as the name server, look-ups fail at once, and the kubelet
	# does not warn about each pod.
	echo nameserver 127.0.0.1 >resolv.conf
	# No pod is evicted and no image is collected, however full the machine is, because the images
	# could not be pulled again.
	cat >kubelet.yaml <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {x509: {clientCAFile: $config_dir/ca.crt}}
tlsCertFile: $config_dir/node.crt
tlsPrivateKeyFile: $config_dir/node.key
cgroupDriver: cgroupfs
cgroupRoot: /$cgroup
enforceNodeAllocatable: []
evictionHard: {}
imageGCHighThresholdPercent: 100
failSwapOn: false
oomScoreAdj: 0
maxPods: 110
clusterDNS: [127.0.0.1]
resolvConf: $config_dir/resolv.conf
volumePluginDir: $config_dir/volume-plugins
YAML
	start_component kubelet --kubeconfig "$KUBECONFIG" --config kubelet.yaml --node-ip $node_ip
}

start_controllers() {
	local flags=(--kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0)
	start_component kube-controller-manager "${flags[@]}" --root-ca-file ca.crt \
		--service-account-private-key-file accounts.key \
		--flex-volume-plugin-dir $config_dir/volume-plugins --kube-api-qps 200 --kube-api-burst 400
	start_component kube-scheduler "${flags[@]}"
}

start_network() {
	# kube-proxy must not resize the connection tracking table, which the whole machine shares.
	start_component kube-proxy --kubeconfig "$KUBECONFIG" --cluster-cidr $pod_cidr --conntrack-max-per-core 0
	if [ "${ENFORCE_NETWORK_POLICY:-}" = 1 ]; then
		start_component kube-router --kubeconfig "$KUBECONFIG" --hostname-override $node_name \
			--service-cluster-ip-range $service_cidr \
			--run-firewall --run-router=false --run-service-proxy=false --enable-cni=false
		wait_until kube-router iptables -S KUBE-ROUTER-INPUT
	fi
	wait_until kube-proxy has_service_rule
}

has_service_rule() { [[ $(iptables -t nat -S) = *"--to-destination $node_ip:6443"* ]]; }

node_is_schedulable() {
	local ready_and_taints='jsonpath={.status.conditions[?(@.type=="Ready")].status}{.spec.taints}'
	[ "$(kubectl get node $node_name -o "$ready_and_taints")" = True ]
}

# abort_start prints the logs and ends the cluster. It signals PID 1, which is reading stdin and
# would not notice the failure otherwise.
abort_start() {
	tail -n 15 "$dir"/logs/*.log >&2 || true
	kill -USR1 1
}

start_cluster() {
	trap abort_start EXIT
	hostname $node_name
	set_up_mounts
	create_root_cgroup
	create_bridge
	make_credentials
	start_api
	start_runtime
	load_images
	wait_until "the API" kubectl get --raw /readyz
	start_node
	start_controllers
	wait_until "the node to register" kubectl get node $node_name
	start_network
	wait_until "the node to be ready" node_is_schedulable
	wait_until "the default service account" kubectl get serviceaccount/default configmap/kube-root-ca.crt
	trap - EXIT
	echo "$outer_pid" >"$dir/ready"
}

# The cluster starts in the background, so that it can be stopped while it is still starting.
trap 'exit 1' USR1
start_cluster </dev/null &

# This shell is PID 1: when it exits, the kernel ends every process of the cluster.
cat <&0 >/dev/null &
wait $!
